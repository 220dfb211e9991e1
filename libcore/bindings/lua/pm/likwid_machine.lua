-- The machine, in the tables of LIKWID's Lua API. What pm cannot know is nil.

local native = require("pm.native")

local machine = {}

---@type pm.Topology?
local loaded

---@return pm.Topology
local function topology()
  loaded = loaded or assert(native.topology())
  return loaded
end

---@param path string In /proc or /sys
---@return string? text Without its last line break
local function machine_file(path)
  local file = io.open((os.getenv("PM_SYSROOT") or "") .. path)
  if not file then return nil end
  local text = file:read("a")
  file:close()
  return text and (text:gsub("\n$", ""))
end

function machine.putTopology() loaded = nil end
machine.putNumaInfo = machine.putTopology
machine.putAffinityInfo = machine.putTopology

---@return number? hertz The nominal clock
function machine.getCpuClock() return (native.nominal_hz()) end

---@return table
function machine.getCpuInfo()
  local cpu = topology().cpu
  local cpuinfo = "\n" .. (machine_file("/proc/cpuinfo") or "")
  local function field(name) return tonumber(cpuinfo:match("\n" .. name .. "%s*: *(%w+)") or "") end
  local name = cpu.name or "unknown CPU"
  local hertz = machine.getCpuClock()
  local counters = native.hardware_counters()
  return {
    name = name,
    osname = name,
    short_name = cpu.microarchitecture or "unknown",
    family = field("cpu family") or field("CPU architecture"),
    model = field("model") or field("CPU variant"),
    stepping = field("stepping") or field("CPU revision"),
    vendor = field("CPU implementer") or 0,
    part = field("CPU part") or 0,
    clock = hertz and math.floor(hertz) or 0,
    features = table.concat(cpu.features, " "):upper(),
    architecture = field("CPU part") and "armv8" or field("cpu family") and "x86_64" or nil,
    isIntel = cpu.vendor == "Intel" and 1 or 0,
    -- The kernel chooses the counters, so a script is told of no fixed ones.
    perf_num_ctr = counters,
    perf_num_fixed_ctr = 0,
  }
end

---LIKWID has one entry for each level, and none for instruction caches.
---@return table[]
local function cache_levels()
  local levels, seen = {}, {}
  for _, cache in ipairs(topology().caches) do
    if cache.type ~= "instruction" and not seen[cache.level] then
      seen[cache.level] = true
      local set_bytes = (cache.ways or 0) * (cache.line or 0)
      levels[#levels + 1] = {
        level = cache.level,
        type = cache.type:upper() .. "CACHE",
        size = cache.size,
        lineSize = cache.line,
        associativity = cache.ways,
        sets = cache.size and set_bytes > 0 and cache.size // set_bytes or nil,
        threads = #cache.cpus,
      }
    end
  end
  return levels
end

---Appends to a list that starts at 0.
---@return integer index
local function append(list, value)
  local index = list[0] == nil and 0 or #list + 1
  list[index] = value
  return index
end

---@return table topology Its threadPool and topologyTree start at 0, as LIKWID's do
function machine.getCpuTopology()
  local counts = topology().counts
  local result = {
    numHWThreads = counts.threads,
    activeHWThreads = 0,
    numSockets = counts.sockets,
    numDies = 0,
    numCoresPerSocket = 0,
    numThreadsPerCore = 0,
    threadPool = {},
    topologyTree = {},
    cacheLevels = cache_levels(),
  }
  result.numCacheLevels = #result.cacheLevels
  local sockets, cores, dies = {}, {}, {}
  for _, thread in ipairs(topology().threads) do
    if not sockets[thread.socket] then
      sockets[thread.socket] = { ID = thread.socket, Children = {} }
      append(result.topologyTree, sockets[thread.socket])
    end
    if not cores[thread.core] then
      cores[thread.core] = { ID = thread.core, Children = {} }
      local place = append(sockets[thread.socket].Children, cores[thread.core])
      result.numCoresPerSocket = math.max(result.numCoresPerSocket, place + 1)
    end
    local die = thread.socket .. "/" .. thread.die
    if not dies[die] then dies[die], result.numDies = true, result.numDies + 1 end
    local sibling = append(cores[thread.core].Children, thread.cpu)
    result.numThreadsPerCore = math.max(result.numThreadsPerCore, sibling + 1)
    if thread.allowed then result.activeHWThreads = result.activeHWThreads + 1 end
    append(result.threadPool, {
      apicId = thread.cpu,
      threadId = sibling,
      coreId = thread.core,
      dieId = thread.die,
      packageId = thread.socket,
      inCpuSet = thread.allowed and 1 or 0,
    })
  end
  return result
end

---@return table numa With memory in kB
function machine.getNumaInfo()
  local nodes = {}
  for position, node in ipairs(topology().nodes) do
    local distances = {}
    for other, distance in ipairs(node.distances) do distances[other] = { [other - 1] = distance } end
    local meminfo = machine_file(("/sys/devices/system/node/node%d/meminfo"):format(node.node)) or ""
    nodes[position] = {
      id = node.node,
      totalMemory = node.memory and node.memory // 1024,
      freeMemory = tonumber(meminfo:match("MemFree:%s*(%d+)") or ""),
      numberOfProcessors = #node.cpus,
      processors = { table.unpack(node.cpus) },
      numberOfDistances = #distances,
      distances = distances,
    }
  end
  return { numberOfNodes = #nodes, nodes = nodes }
end

---@return table
function machine.getAffinityInfo()
  local domains, count, first = {}, { S = 0, C = 0, M = 0 }, {}
  for position, domain in ipairs(topology().domains) do
    local letter = domain.name:sub(1, 1)
    domains[position] = {
      tag = domain.name,
      numberOfProcessors = #domain.cpus,
      numberOfCores = domain.cores,
      processorList = { table.unpack(domain.cpus) },
    }
    count[letter], first[letter] = (count[letter] or 0) + 1, first[letter] or domains[position]
  end
  return {
    numberOfAffinityDomains = #domains,
    numberOfSocketDomains = count.S,
    numberOfNumaDomains = count.M,
    numberOfCacheDomains = count.C,
    numberOfProcessorsPerSocket = first.S and first.S.numberOfProcessors,
    numberOfProcessorsPerCache = first.C and first.C.numberOfProcessors,
    numberOfCoresPerCache = first.C and first.C.numberOfCores,
    domains = domains,
  }
end

---@param expression string
---@return integer count, integer[] cpus
function machine.cpustr_to_cpulist(expression)
  local cpus = assert(native.cpus(expression))
  return #cpus, cpus
end

---@param cpu integer
function machine.pinProcess(cpu) assert(native.pin(("%d"):format(cpu))) end

---@return string?
function machine.gethostname() return machine_file("/proc/sys/kernel/hostname") end

machine.getpid = native.pid

---@param microseconds number
---@return integer status
function machine.sleep(microseconds)
  assert(native.sleep_us(math.floor(microseconds)))
  return 0
end

machine.startClock = native.now_ns
machine.stopClock = native.now_ns

---@param start integer
---@param stop integer
---@return number seconds
function machine.getClock(start, stop) return (stop - start) / 1e9 end

return machine
