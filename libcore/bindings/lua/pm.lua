-- pm for Lua 5.4: topology, lists, event sets, regions and application counters.
-- Misuse and unknown names raise errors. A value that cannot be counted is nil, with a reason.

local native = require("pm.native")

local pm = { version = native.version }

---Passes on a native function's results, or raises its message at the user's line.
---It must not be called as a tail call.
local function checked(result, ...)
  if result == nil then error((...), 3) end
  return result, ...
end

---@alias pm.Cpus string|integer|integer[] An expression such as "0-3" or "S1", or CPU numbers

---@param cpus pm.Cpus?
---@return string?
local function cpu_expression(cpus)
  if type(cpus) == "table" then return table.concat(cpus, ",") end
  return cpus and tostring(cpus)
end

---@class pm.Topology The fields of pm-topology --json
---@field cpu {name: string?, vendor: string?, microarchitecture: string?, features: string[]}
---@field counts {sockets: integer, nodes: integer, cores: integer, threads: integer}
---@field threads {cpu: integer, core: integer, socket: integer, node: integer?, kind: string?, allowed: boolean}[]
---@field caches {name: string, level: integer, type: string, size: integer?, line: integer?, cpus: integer[]}[]
---@field nodes {node: integer, memory: integer?, cpus: integer[], distances: integer[]}[]
---@field domains {name: string, cores: integer, cpus: integer[]}[]

---@return pm.Topology
function pm.topology() return (checked(native.topology())) end

---@param cpus pm.Cpus
---@return integer[]
function pm.cpus(cpus) return (checked(native.cpus(cpu_expression(cpus)))) end

---@param pattern string? Part of a name, or a pattern with * and ?
---@param options {all: boolean?}? With `all`, also those that cannot be counted here
---@return {name: string, source: string, description: string, unit: string, available: boolean, reason: string?}[]
---If something could not be listed, the field `notes` says why.
function pm.events(pattern, options)
  local found = checked(native.events(pattern or "", options and options.all))
  found.events.notes = found.notes[1] and found.notes
  return found.events
end

---@return {name: string, summary: string, events: string[], metrics: table[], available: boolean, reason: string?}[]
function pm.groups() return (checked(native.groups())) end

---@return integer count A core's counters; zero where none can be used
function pm.hardware_counters() return (checked(native.hardware_counters())) end

---@alias pm.Values table<string|integer, number?> By name and by position, in base units
---@alias pm.Doubts table<string, {status: "estimated"|"unavailable", coverage: number?, reason: string?}>

---@class pm.EventSet
---@field names string[]
---@field units string[]
---@field private handle userdata
local EventSet = { __name = "pm.EventSet" }
EventSet.__index = EventSet

---@param names string|string[] Events, quantities and groups
---@param target {pid: integer?, cpus: pm.Cpus?}? By default the calling thread; pid 0 is this process
---@return pm.EventSet
function pm.event_set(names, target)
  target = target or {}
  for key in pairs(target) do
    if key ~= "pid" and key ~= "cpus" then error(("unknown option '%s'; use pid or cpus"):format(key), 2) end
  end
  if target.pid and target.cpus then error("a set counts a process or CPUs, not both", 2) end
  if type(names) == "table" then names = table.concat(names, ",") end
  local handle, own_names, units = checked(native.open_set(names, target.pid, cpu_expression(target.cpus)))
  return setmetatable({ handle = handle, names = own_names, units = units }, EventSet)
end

---Counts from zero.
---@return pm.EventSet self
function EventSet:start()
  checked(native.start(self.handle))
  return self
end

---@return pm.EventSet self
function EventSet:reset()
  checked(native.reset(self.handle))
  return self
end

---@param take function
---@return fun(self: pm.EventSet): pm.Values, pm.Doubts
local function giving_values(take)
  return function(self)
    local values, flaws = checked(take(self.handle))
    local doubts = {}
    for position, name in ipairs(self.names) do
      local flaw = flaws[position]
      values[name] = values[position]
      if type(flaw) == "string" then
        doubts[name] = { status = "unavailable", reason = flaw }
      elseif flaw then
        doubts[name] = { status = "estimated", coverage = flaw }
      end
    end
    return values, doubts
  end
end

---The values since the start or the last reset.
EventSet.read = giving_values(native.read)
EventSet.stop = giving_values(native.stop)
---Reads and resets, losing nothing in between. Not for ratios and levels.
EventSet.lap = giving_values(native.accumulate)

---Frees the counters now, and not at collection.
function EventSet:close() native.close_set(self.handle) end
EventSet.__close = EventSet.close

---Counts one call of a function.
---@param names string|string[]
---@param work function
---@return pm.Values, pm.Doubts
function pm.measure(names, work, ...)
  local set <close> = pm.event_set(names):start()
  work(...)
  return set:stop()
end

---@class pm.Region
---@field private name string?
local Region = { __name = "pm.Region" }
Region.__index = Region

---Ends it. The collector does not, since the time of that would be false.
function Region:close()
  -- The report names any misuse, and an error here would hide one that is on its way up.
  if self.name then native.region_end(self.name) end
  self.name = nil
end
Region.__close = Region.close

---Gives the region that has just begun. With a function, calls that inside it and gives its results.
local function within(name, work, ...)
  local region = setmetatable({ name = name }, Region)
  if not work then return region end
  local _ <close> = region
  return work(...)
end

---Begins a region, for a <close> variable. With a function, calls that inside it and gives its results.
---@param name string
---@param work function?
---@return pm.Region|any ...
function pm.region(name, work, ...)
  checked(native.region_begin(name))
  return within(name, work, ...)
end

---As pm.region, but it counts all threads of the process.
---@param name string
---@param work function?
---@return pm.Region|any ...
function pm.process_region(name, work, ...)
  checked(native.region_begin_process(name))
  return within(name, work, ...)
end

---@param name string
function pm.region_begin(name) checked(native.region_begin(name)) end

---@param name string
function pm.region_begin_process(name) checked(native.region_begin_process(name)) end

---@param name string
function pm.region_end(name) checked(native.region_end(name)) end

---@class pm.Counter pm-stat shows it as app::NAME. An index is a worker's or codelet's number, from 0
---@field name string
---@field private id integer
local Counter = { __name = "pm.Counter" }
Counter.__index = Counter

---@class pm.CounterOptions
---@field help string?
---@field type "int64"|"double"|nil The default is int64
---@field scope "global"|"per_worker"|"per_codelet"|nil
---@field level boolean? Whether it goes up and down by adding

---@param name string
---@param options pm.CounterOptions|string|nil A string is the help
---@return pm.Counter
function pm.counter(name, options)
  if type(options) ~= "table" then options = { help = options } end
  for key in pairs(options) do
    if not ({ help = true, type = true, scope = true, level = true })[key] then
      error(("unknown option '%s'; use help, type, scope or level"):format(key), 2)
    end
  end
  local kind = options.type or "int64"
  if kind ~= "int64" and kind ~= "double" then
    error(("a Lua counter cannot be of type '%s'; choose int64 or double"):format(kind), 2)
  end
  local id = checked(native.counter_register(name, options.scope or "global", kind, options.help, options.level))
  return setmetatable({ name = name, id = id }, Counter)
end

---@param name string
---@return integer index For the counters whose scope is per_codelet
function pm.codelet(name) return (checked(native.codelet_register(name))) end

---@param amount number? The default is 1
---@param index integer?
function Counter:add(amount, index) checked(native.counter_add(self.id, amount or 1, index)) end

---@param value number
---@param index integer?
function Counter:set(value, index) checked(native.counter_set(self.id, value, index)) end

---Keeps the largest value.
---@param value number
---@param index integer?
function Counter:max(value, index) checked(native.counter_max(self.id, value, index)) end

---@param index integer? Without one, all workers or codelets together
---@return number
function Counter:value(index) return (checked(native.counter_get(self.id, index))) end

return pm
