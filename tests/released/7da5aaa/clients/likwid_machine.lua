-- Uses the functions of the module likwid that need no right to count CPUs.
local likwid = require("likwid")

local function has_numbers(entry, fields)
  for field in fields:gmatch("%S+") do assert(type(entry[field]) == "number", field) end
end

assert(likwid.hline == ("-"):rep(80) and likwid.sline == ("*"):rep(80) and likwid.dline == ("="):rep(80))
assert(table.concat(likwid.stringsplit("a,b", ","), " ") == "a b" and likwid.tablelength({ 1, key = 2 }) == 2)
assert(likwid.setVerbosity(0) == 0 and likwid.setAccessClientMode(0) == 0)

-- The machine
local info = likwid.getCpuInfo()
has_numbers(info, "family model stepping vendor part clock isIntel perf_num_ctr perf_num_fixed_ctr")
assert(#info.name > 0 and info.osname == info.name and #info.short_name > 0 and info.features and info.architecture)
assert(info.clock == math.floor(likwid.getCpuClock() or 0))

local topology = likwid.getCpuTopology()
has_numbers(topology, "numHWThreads activeHWThreads numSockets numDies numCoresPerSocket numThreadsPerCore")
has_numbers(topology.threadPool[0], "apicId threadId coreId dieId packageId inCpuSet")
assert(topology.threadPool[topology.numHWThreads - 1] and not topology.threadPool[topology.numHWThreads])
local socket = topology.topologyTree[0]
assert(socket.ID == topology.threadPool[0].packageId and socket.Children[0].ID == topology.threadPool[0].coreId)
assert(socket.Children[0].Children[0] == topology.threadPool[0].apicId)
assert(topology.numCacheLevels == #topology.cacheLevels)
for _, cache in ipairs(topology.cacheLevels) do
  has_numbers(cache, "level threads")
  assert(cache.type:find("CACHE$"))
end

local numa = likwid.getNumaInfo()
local node = numa.nodes[1]
has_numbers(node, "id totalMemory")
assert(numa.numberOfNodes == #numa.nodes and node.numberOfProcessors == #node.processors)
assert(node.numberOfDistances == #node.distances)

local affinity = likwid.getAffinityInfo()
local domain = affinity.domains[1]
has_numbers(affinity, "numberOfSocketDomains numberOfNumaDomains numberOfCacheDomains numberOfProcessorsPerSocket")
assert(affinity.numberOfAffinityDomains == #affinity.domains)
assert(domain.tag == "N" and domain.numberOfProcessors == #domain.processorList and domain.numberOfCores > 0)
likwid.putTopology()
likwid.putNumaInfo()
likwid.putAffinityInfo()

-- This process
local function first_line(path)
  local file <close> = assert(io.open(path))
  return file:read()
end
assert(likwid.getpid() == tonumber(first_line("/proc/self/stat"):match("%d+")))
assert(likwid.gethostname() == first_line("/proc/sys/kernel/hostname"))

local count, cpus = likwid.cpustr_to_cpulist("N:0")
assert(count == 1 and #cpus == 1)
likwid.pinProcess(cpus[1])
local status <close> = assert(io.open("/proc/self/status"))
assert(status:read("a"):match("Cpus_allowed_list:%s*(%S+)") == tostring(cpus[1]))

local start = likwid.startClock()
assert(likwid.sleep(2000) == 0 and likwid.getClock(start, likwid.stopClock()) >= 0.002)

-- Groups
local group_count, names = likwid.get_groups()
local groups, features = likwid.getGroups(), nil
assert(group_count == #groups and names[1] == groups[1].Name)
for _, group in ipairs(groups) do
  if group.Name == "FEATURES" then features = group end
end
local data = likwid.get_groupdata("FEATURES")
assert(features.Info == "Every feature of a group file" and data.ShortDescription == features.Info)
assert(features.Long == "Most of its answers are constants." and data.LongDescription == features.Long)
assert(data.GroupString == "FEATURES" and data.EventString:find("^page%-faults:PMC0"))
assert(data.Events[1].Event == "page-faults" and data.Events[1].Counter == "PMC0")
assert(data.Metrics[1].description == "fault_rate [1/s]" and data.Metrics[1].formula == "{page-faults} / time")

-- Markers
assert(likwid.markerInit() == 0 and likwid.markerThreadInit() == 0 and likwid.registerRegion("marked") == 0)
local function mark() assert(likwid.startRegion("marked") == 0 and likwid.stopRegion("marked") == 0) end
mark()
assert(likwid.resetRegion("marked") == 0 and likwid.markerNextGroup() == 0)
mark()
mark()
local event_count, events, seconds, calls = likwid.getRegion("marked")
assert(event_count == 1 and #events == 1 and seconds > 0 and calls == 2 and likwid.markerClose() == 0)
