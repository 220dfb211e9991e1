// The entry of the module pm_native.
#include "parts.h"
#include "pm/pm.h"

namespace pm::lua {

int push_lua_status(lua_State* lua, int status) {
  if (status >= 0) {
    lua_pushboolean(lua, 1);
    return 1;
  }
  lua_pushnil(lua);
  lua_pushstring(lua, pm_last_error());
  return 2;
}

void** push_lua_handle(lua_State* lua, const char* type, lua_CFunction close) {
  auto* place = static_cast<void**>(lua_newuserdatauv(lua, sizeof(void*), 0));
  *place = nullptr;
  if (luaL_newmetatable(lua, type) != 0) {
    lua_pushcfunction(lua, close);
    lua_setfield(lua, -2, "__gc");
    lua_pushcfunction(lua, close);
    lua_setfield(lua, -2, "__close");
  }
  lua_setmetatable(lua, -2);
  return place;
}

}  // namespace pm::lua

extern "C" int luaopen_pm_native(lua_State* lua) {
  luaL_checkversion(lua);
  lua_newtable(lua);
  lua_pushstring(lua, pm_version());
  lua_setfield(lua, -2, "version");
  pm::lua::add_lua_machine(lua);
  pm::lua::add_lua_event_sets(lua);
  pm::lua::add_lua_instruments(lua);
  pm::lua::add_lua_cpu_groups(lua);
  return 1;
}
