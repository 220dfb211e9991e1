-- Uses the functions of the module likwid that count a CPU.
local likwid = require("likwid")

local _, cpus = likwid.cpustr_to_cpulist("N:0")
assert(likwid.init(1, cpus) == 0 and likwid.getNumberOfThreads() == 1 and likwid.getIdOfActiveGroup() == 0)
local clock, features = likwid.addEventSet("cpu-clock:PMC0"), likwid.addEventSet("FEATURES")
assert(clock == 1 and features == 2 and likwid.getNumberOfGroups() == 2)
assert(likwid.addEventSet("NO_SUCH_EVENT:PMC0") < 0)

assert(likwid.getNumberOfEvents(clock) == 1 and likwid.getNumberOfMetrics(clock) == 0)
assert(likwid.getNameOfEvent(clock, 1) == "cpu-clock" and likwid.getNameOfCounter(clock, 1) == "PMC0")
assert(likwid.getNameOfGroup(clock) == "Custom" and likwid.getNameOfGroup(features) == "FEATURES")
assert(likwid.getShortInfoOfGroup(features) == "Every feature of a group file")
assert(likwid.getLongInfoOfGroup(features) == "Most of its answers are constants.")
assert(likwid.getNameOfMetric(features, 2) == "arithmetic")

assert(likwid.setupCounters(clock) == 0 and likwid.startCounters() == 0)
likwid.sleep(10000)
assert(likwid.readCounters() == 0)
local first = likwid.getLastResult(clock, 1, 1)
likwid.sleep(10000)
assert(likwid.switchGroup(features) == 0 and likwid.getIdOfActiveGroup() == features)
assert(likwid.stopCounters() == 0)

local total, last = likwid.getResult(clock, 1, 1), likwid.getLastResult(clock, 1, 1)
assert(first >= 0.009 and last >= 0.009 and math.abs(total - first - last) < 1e-9)
assert(likwid.getResults()[clock][1][1] == total and likwid.getLastResults()[clock][1][1] == last)
assert(likwid.getRuntimeOfGroup(clock) > likwid.getLastTimeOfGroup(clock) and likwid.getLastTimeOfGroup(clock) >= 0.01)
assert(likwid.getMetric(features, 2, 1) == 17 and likwid.getLastMetric(features, 2, 1) == 17)
assert(likwid.getMetrics()[features][2][1] == 17 and likwid.getLastMetrics()[features][2][1] == 17)

likwid.finalize()
assert(likwid.getNumberOfGroups() == nil)
