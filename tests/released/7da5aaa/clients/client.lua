-- Uses every function of the module pm.
local pm = require("pm")

assert(pm.version:match("^%d+%.%d+%.%d+$") and pm.hardware_counters() >= 0)

local function find(list, name)
  for _, entry in ipairs(list) do
    if entry.name == name then return entry end
  end
  return nil
end

local function has(entry, types)
  for field, kind in pairs(types) do assert(type(entry[field]) == kind, field) end
end

-- The machine
local topology = pm.topology()
has(topology, { cpu = "table", caches = "table" })
has(topology.cpu, { features = "table" })
has(topology.counts, { sockets = "number", nodes = "number", cores = "number", threads = "number" })
has(topology.threads[1], { cpu = "number", core = "number", socket = "number", allowed = "boolean" })
has(topology.nodes[1], { node = "number", cpus = "table", distances = "table" })
has(topology.domains[1], { name = "string", cores = "number", cpus = "table" })
for _, cache in ipairs(topology.caches) do
  has(cache, { name = "string", level = "number", type = "string", cpus = "table" })
end
assert(#topology.threads == topology.counts.threads)
local cpu = pm.cpus("N")[1]
assert(pm.cpus(cpu)[1] == cpu and #pm.cpus({ cpu }) == 1 and not pcall(pm.cpus, "99999"))

-- Lists
local event = find(pm.events("proc::*"), "proc::max-rss")
has(event, { description = "string" })
assert(event.source == "proc" and event.unit == "B" and event.available)
assert(#pm.events("cycles", { all = true }) > 0)
local group = find(pm.groups(), "FEATURES")
assert(group.summary == "Every feature of a group file" and group.available and group.events[1] == "page-faults")
assert(find(group.metrics, "arithmetic").formula == "1 + 2 * 3 ^ 2 - (8 / 4)")

-- Regions
do
  local _ <close> = pm.region("outer")
  assert(pm.region("inner", math.max, 1, 2) == 2)
  pm.region("inner"):close()
  pm.region_begin("inner")
  pm.region_end("inner")
end

-- Counters
local steps = pm.counter("steps", "Steps taken")
assert(steps.name == "steps")
local load = pm.counter("load", { help = "Load", type = "double", scope = "per_worker", level = true })
load:set(0.5, 0)
load:add(0.25, 3)
assert(load:value() == 0.75 and load:value(3) == 0.25)
local longest = pm.counter("longest", { scope = "per_codelet" })
longest:max(9, pm.codelet("sort"))
longest:max(4, pm.codelet("sort"))
assert(longest:value(pm.codelet("sort")) == 9)

-- Event sets
local set <close> = pm.event_set({ "app::steps", "elapsed", "app::absent" })
assert(set.names[1] == "app::steps" and set.units[2] == "s" and not pcall(set.read, set))
assert(set:start() == set)
steps:add(3)
local values, doubts = set:read()
assert(values[1] == 3 and values["app::steps"] == 3 and values.elapsed > 0 and doubts["app::steps"] == nil)
assert(values[3] == nil and doubts["app::absent"].status == "unavailable" and #doubts["app::absent"].reason > 0)
assert(set:lap()[1] == 3)
steps:add()
assert(set:read()[1] == 1 and set:reset() == set)
steps:add(6)
assert(set:stop()[1] == 6)

for _, target in ipairs({ { pid = 0 }, { cpus = "N:0" } }) do
  local wider = pm.event_set("page-faults,elapsed", target):start()
  assert(wider:stop().elapsed > 0)
  wider:close()
  assert(not pcall(wider.start, wider))
end
assert(pm.measure("app::steps", steps.add, steps, 6)[1] == 6)
assert(not pcall(pm.event_set, "no-such-event"))
