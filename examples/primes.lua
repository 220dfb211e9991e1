-- Finds primes, with an event set, a region and a counter. Run it alone, or under pm-stat.
local pm = require("pm")

local found = pm.counter("primes.found", "Primes found so far")

---@param limit integer
local function sieve(limit)
  local _ <close> = pm.region("sieve")
  local composite = {}
  for n = 2, limit do
    if not composite[n] then
      found:add(1)
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
end

local events <close> = pm.event_set({ "task-clock", "page-faults", "instructions" })
events:start()
sieve(100000)
local values, doubts = events:stop()

print(("%d primes on one of %d CPUs"):format(found:value(), pm.topology().counts.threads))
for _, name in ipairs(events.names) do
  print(name, values[name] or doubts[name].reason)
end
