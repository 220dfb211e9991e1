-- Loads the C part from the prefix that holds this file, so that package.cpath need not name it.

local folder = debug.getinfo(1, "S").source:match("^@(.*)/") or "."

-- This file is in PREFIX/share/lua/pm or PREFIX/share/lua/5.4/pm.
for _, prefix in ipairs({ "/../../..", "/../../../.." }) do
  local path = folder .. prefix .. "/lib/lua/5.4/pm_native.so"
  local file = io.open(path)
  if file then
    file:close()
    if _VERSION ~= "Lua 5.4" then
      error(("pm is built for Lua 5.4, and this is %s; run the script with lua5.4"):format(_VERSION))
    end
    return assert(package.loadlib(path, "luaopen_pm_native"))()
  end
end
return require("pm_native")
