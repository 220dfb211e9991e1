// The parts of the module pm_native, which pm.lua and likwid.lua build on. Each adds its functions
// to the table on top of the stack. A function that fails returns nil and a message.
#pragma once

#include <lua.hpp>

namespace pm::lua {

void add_lua_machine(lua_State* lua);
void add_lua_event_sets(lua_State* lua);
void add_lua_instruments(lua_State* lua);
void add_lua_cpu_groups(lua_State* lua);

// Pushes true, or for a negative pm_status, nil and the message. Gives how many it pushed.
int push_lua_status(lua_State* lua, int status);

// Pushes a userdata that holds a null pointer, and gives the pointer's place. `close` must free
// it, and runs at collection and at the end of a <close> variable's scope.
void** push_lua_handle(lua_State* lua, const char* type, lua_CFunction close);

}  // namespace pm::lua
