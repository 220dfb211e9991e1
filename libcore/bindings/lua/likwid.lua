-- LIKWID's Lua API, over pm. Groups, events and CPUs count from 1. As in LIKWID, a failure gives a
-- negative number and a line on standard error, and a value that is absent is NaN.

local native = require("pm.native")

local likwid = { hline = ("-"):rep(80), sline = ("*"):rep(80), dline = ("="):rep(80) }
for name, member in pairs(require("pm.likwid_machine")) do likwid[name] = member end

local EINVAL, NAN = -22, math.abs(0 / 0)

---@class likwid.Group
---@field handle userdata
---@field name string? Nil for a list of events
---@field summary string?
---@field description string?
---@field events {Event: string, Counter: string, Options: string[]?, text: string}[]
---@field metrics {name: string, unit: string, formula: string}[]

---@type {cpus: integer[], groups: likwid.Group[], active: integer, running: boolean}?
local session
---The groups behind the EventStrings given out, so that adding one keeps its group's events and metrics.
---@type table<string, string>
local group_of_events = {}
---@type table<string, boolean>
local told = {}

---@param message string
---@return integer status
local function fail(message)
  io.stderr:write("likwid (pm): ", message, "\n")
  return EINVAL
end

---@param message string
local function tell_once(message)
  if not told[message] then fail(message) end
  told[message] = true
end

---@param text string
---@param position integer
---@return table event With a made-up counter if it names none
local function split_event(text, position)
  for at, counter, rest in text:gmatch("():(%u+%d[%u%d]*)()") do
    if counter:find("^PMC") or counter:find("^FIXC") or counter:find("BOX") or rest > #text and #counter < 7 then
      local options = likwid.stringsplit(text:sub(rest + 1), ":")
      return { Event = text:sub(1, at - 1), Counter = counter, Options = options[1] and options, text = text }
    end
  end
  local counter = "PMC" .. position - 1
  return { Event = text, Counter = counter, text = text .. ":" .. counter }
end

---@param text string
---@param cpus integer[]
---@return likwid.Group?, string? why
local function open_group(text, cpus)
  local handle, group = native.open_group(text, table.concat(cpus, ","))
  if not handle then return nil, group end
  group.handle = handle
  -- A list's events are named as they were typed, with their counters.
  local typed = not group.name and likwid.stringsplit(text, "%s*,%s*") or {}
  for position, name in ipairs(group.events) do
    group.events[position] = split_event(#typed == #group.events and typed[position] or name, position)
  end
  return group
end

---@param metric {name: string, unit: string}
---@return string
local function metric_name(metric)
  if metric.unit == "" or metric.name:find("%]$") then return metric.name end
  return ("%s [%s]"):format(metric.name, metric.unit)
end

---@param text string A group's name or file, or a list of events
---@return table data Its EventString is empty if the name is unknown
function likwid.get_groupdata(text)
  local data = { EventString = "", GroupString = "", Events = {} }
  local group, why = open_group(text, session and session.cpus or { native.cpus("N")[1] })
  if not group then
    fail(why)
    return data
  end
  native.close_group(group.handle)
  local texts = {}
  for position, event in ipairs(group.events) do
    texts[position] = event.text
    data.Events[position] = { Event = event.Event, Counter = event.Counter, Options = event.Options }
  end
  data.GroupString, data.EventString = text, text
  if not group.name then return data end
  -- Where this CPU has none of its events, adding the group's name says why.
  if #texts > 0 then data.EventString = table.concat(texts, ",") end
  group_of_events[data.EventString] = text
  data.ShortDescription, data.LongDescription, data.Metrics = group.summary, group.description, {}
  for position, metric in ipairs(group.metrics) do
    data.Metrics[position] = { description = metric_name(metric), formula = metric.formula }
  end
  return data
end

---@return {Name: string, Info: string, Long: string}[]
function likwid.getGroups()
  local groups = {}
  for position, group in ipairs(assert(native.groups())) do
    groups[position] = { Name = group.name, Info = group.summary, Long = group.description }
  end
  return groups
end

---@return integer count, string[] names
function likwid.get_groups()
  local names = {}
  for position, group in ipairs(likwid.getGroups()) do names[position] = group.Name end
  return #names, names
end

---@param count integer
---@param cpus integer[]
---@return integer status
function likwid.init(count, cpus)
  if not math.tointeger(count) or math.tointeger(count) < 1 or type(cpus) ~= "table" then
    error("init takes a number of CPUs above 0, and a table of them", 2)
  end
  local chosen, seen = {}, {}
  for position = 1, math.tointeger(count) do
    local cpu = math.tointeger(tonumber(cpus[position]) or false)
    if not cpu or cpu < 0 or seen[cpu] then
      return fail(("entry %d of the CPUs is %s; give %d different CPU numbers"):format(position, cpus[position], count))
    end
    chosen[position], seen[cpu] = cpu, true
  end
  local known, why = native.cpus(table.concat(chosen, ","))
  if not known then return fail(why) end
  if session and table.concat(session.cpus, ",") ~= table.concat(chosen, ",") then
    return fail("init has been called for other CPUs; call finalize first")
  end
  session = session or { cpus = chosen, groups = {}, active = 0, running = false }
  return 0
end

function likwid.finalize()
  for _, group in ipairs(session and session.groups or {}) do native.close_group(group.handle) end
  session = nil
  likwid.putTopology()
end

---@param text string A group's name or file, or "EVENT:COUNTER:OPTION,…"
---@return integer gid Negative if a name is unknown, or nothing in it can be counted
function likwid.addEventSet(text)
  if not session then return fail("addEventSet needs init first") end
  local group, why = open_group(group_of_events[text] or text, session.cpus)
  if not group then return fail(why) end
  local counts, why_not = native.probe_group(group.handle)
  if not counts then
    native.close_group(group.handle)
    return fail(why_not)
  end
  table.insert(session.groups, group)
  return #session.groups
end

---@param gid integer? As in LIKWID, 0 and -1 are the active group
---@return likwid.Group?
local function group_of(gid)
  gid = tonumber(gid) or 0
  return session and session.groups[(gid == 0 or gid == -1) and session.active or gid]
end

---@param act function
---@param needs_running boolean
---@param then_running boolean
---@return integer status
local function step(act, needs_running, then_running)
  local group = group_of()
  if not session or not group then return fail("no group is set up; call init, addEventSet and setupCounters") end
  if session.running ~= needs_running then
    return fail(needs_running and "the counters are not running; call startCounters first"
      or "the counters are already running; call stopCounters first")
  end
  local done, why = act(group.handle)
  if not done then return fail(why) end
  session.running = then_running
  return 0
end

---@return integer status
function likwid.startCounters() return step(native.start_group, false, true) end
---@return integer status
function likwid.readCounters() return step(native.read_group, true, true) end
---@return integer status
function likwid.stopCounters() return step(native.stop_group, true, false) end

---@param gid integer
---@return integer status
function likwid.setupCounters(gid)
  if not session or not session.groups[tonumber(gid)] then
    return fail(("there is no group %s; give what addEventSet returned"):format(gid))
  end
  if session.running then likwid.stopCounters() end
  session.active = math.tointeger(tonumber(gid))
  return 0
end

---Stops the active group and starts another. Past the last one comes the first.
---@param gid integer
---@return integer status -1 if that is the active one
function likwid.switchGroup(gid)
  if session and (tonumber(gid) or 0) > #session.groups then gid = 1 end
  if session and gid == session.active then return -1 end
  local status = likwid.setupCounters(gid)
  return status < 0 and status or likwid.startCounters()
end

---@param list "events"|"metrics"
---@param last boolean
---@return fun(gid: integer, id: integer, tid: integer): number
local function value_getter(list, last)
  return function(gid, id, tid)
    local group = group_of(gid)
    local entry = group and group[list][tonumber(id)]
    if not entry or not session.cpus[tonumber(tid)] then
      tell_once(("group %s has no entry %s among its %s for CPU entry %s"):format(gid, id, list, tid))
      return NAN
    end
    local value = assert(native.group_value(group.handle, list == "metrics", id, tid, last))
    if value.reason then
      tell_once(("%s is unavailable: %s"):format(entry.name or entry.Event, value.reason))
    elseif value.coverage < 1 then
      tell_once(("%s is an estimate, since its counter was multiplexed"):format(entry.name or entry.Event))
    end
    return value.number or NAN
  end
end

---@param list "events"|"metrics"
---@param get fun(gid: integer, id: integer, tid: integer): number
---@return fun(in_place_of_nan: any): table by group, entry and CPU
local function table_getter(list, get)
  return function(in_place_of_nan)
    local all = {}
    for gid, group in ipairs(session and session.groups or {}) do
      all[gid] = {}
      for id in ipairs(group[list]) do
        all[gid][id] = {}
        for tid in ipairs(session.cpus) do
          local value = get(gid, id, tid)
          all[gid][id][tid] = value == value and value or in_place_of_nan or "-"
        end
      end
    end
    return all
  end
end

-- getResult, getLastResult, getMetric and getLastMetric, and each with an s for all values at once.
for noun, list in pairs({ Result = "events", Metric = "metrics" }) do
  for verb, last in pairs({ get = false, getLast = true }) do
    likwid[verb .. noun] = value_getter(list, last)
    likwid[verb .. noun .. "s"] = table_getter(list, likwid[verb .. noun])
  end
end

---@return integer?
function likwid.getNumberOfGroups() return session and #session.groups end
---@return integer?
function likwid.getNumberOfThreads() return session and #session.cpus end
---@return integer? gid 0 before setupCounters
function likwid.getIdOfActiveGroup() return session and session.active end

---Each takes a group's id, and gives nil if there is none.
---@type table<string, fun(group: likwid.Group, id: integer?): any>
local group_getters = {
  getNumberOfEvents = function(group) return #group.events end,
  getNumberOfMetrics = function(group) return #group.metrics end,
  getNameOfGroup = function(group) return group.name or "Custom" end,
  getShortInfoOfGroup = function(group) return group.summary or "Custom" end,
  getLongInfoOfGroup = function(group) return group.description or "Custom" end,
  getNameOfEvent = function(group, id) return group.events[id] and group.events[id].Event end,
  getNameOfCounter = function(group, id) return group.events[id] and group.events[id].Counter end,
  getNameOfMetric = function(group, id) return group.metrics[id] and metric_name(group.metrics[id]) end,
  getRuntimeOfGroup = function(group) return native.group_seconds(group.handle, false) end,
  getLastTimeOfGroup = function(group) return native.group_seconds(group.handle, true) end,
}
for name, get in pairs(group_getters) do
  likwid[name] = function(gid, id)
    local group = group_of(gid)
    return group and get(group, id)
  end
end

-- Markers are reported by pm-stat, and need no set-up.
for _, name in ipairs({ "register", "start", "stop", "reset" }) do
  likwid[name .. "Region"] = function(tag)
    local done, why = native["marker_" .. name](tag)
    return done and 0 or fail(why)
  end
end
likwid.getRegion = native.marker_get

-- What these choose or prepare in LIKWID, pm does not have.
for _, name in ipairs({ "markerInit", "markerThreadInit", "markerNextGroup", "markerClose", "setVerbosity",
  "setAccessClientMode" }) do
  likwid[name] = function() return 0 end
end

---@param text string
---@param separator string A Lua pattern
---@return string[]
function likwid.stringsplit(text, separator)
  local parts, from = {}, 1
  while text ~= "" do
    local first, last = text:find(separator, from)
    if first and last < first then first = nil end
    parts[#parts + 1] = text:sub(from, first and first - 1)
    if not first then break end
    from = last + 1
  end
  return parts
end

---@param any table?
---@return integer keys
function likwid.tablelength(any)
  local count = 0
  for _ in pairs(type(any) == "table" and any or {}) do count = count + 1 end
  return count
end

return likwid
