// Event sets for Lua. They use only pm.h, so no frame has a destructor for a Lua error to skip.
#include <array>
#include <climits>
#include <utility>

#include "parts.h"
#include "pm/pm.h"

namespace pm::lua {
namespace {

constexpr const char* lua_set_type = "pm.native_set";

void*& lua_set_place(lua_State* lua) {
  return *static_cast<void**>(luaL_checkudata(lua, 1, lua_set_type));
}

pm_event_set* lua_open_set(lua_State* lua) {
  void* set = lua_set_place(lua);
  if (set == nullptr) luaL_error(lua, "the event set is closed");
  return static_cast<pm_event_set*>(set);
}

int close_lua_set(lua_State* lua) {
  pm_event_set_close(static_cast<pm_event_set*>(std::exchange(lua_set_place(lua), nullptr)));
  return 0;
}

// (names, pid or nil, cpus or nil)
int open_lua_set(lua_State* lua) {
  lua_settop(lua, 3);
  const char* names = luaL_checkstring(lua, 1);
  const lua_Integer pid = luaL_optinteger(lua, 2, 0);
  luaL_argcheck(lua, pid >= 0 && pid <= INT_MAX, 2, "no process id");
  const char* cpus = luaL_optstring(lua, 3, nullptr);
  // To Lua's collector a set is only a pointer. Unless it is told of a larger size, it runs so
  // rarely that unused sets take all descriptors.
  constexpr int set_weight_kib = 256;
  if (lua_gc(lua, LUA_GCISRUNNING) != 0) lua_gc(lua, LUA_GCSTEP, set_weight_kib);
  void** place = push_lua_handle(lua, lua_set_type, close_lua_set);
  pm_event_set* set = nullptr;
  const int status = cpus != nullptr ? pm_event_set_open_cpus(&set, names, cpus)
                     : lua_isnil(lua, 2)
                         ? pm_event_set_open(&set, names)
                         : pm_event_set_open_process(&set, names, static_cast<int>(pid));
  if (status < 0) return push_lua_status(lua, status);
  *place = set;
  // The names, and the units.
  for (const auto text_of : {pm_event_set_name, pm_event_set_unit}) {
    lua_newtable(lua);
    for (int i = 0; i < pm_event_set_size(set); ++i) {
      lua_pushstring(lua, text_of(set, i));
      lua_rawseti(lua, -2, i + 1);
    }
  }
  return 3;
}

template <int (*Call)(pm_event_set*) noexcept>
int act_on_lua_set(lua_State* lua) {
  return push_lua_status(lua, Call(lua_open_set(lua)));
}

// Gives two tables by position: the numbers, and a reason or a coverage for each that is not exact.
template <int (*Call)(pm_event_set*, pm_value*, int) noexcept>
int take_lua_values(lua_State* lua) {
  pm_event_set* set = lua_open_set(lua);
  std::array<pm_value, PM_MAX_VALUES> values{};
  const int count = Call(set, values.data(), PM_MAX_VALUES);
  if (count < 0) return push_lua_status(lua, count);
  lua_createtable(lua, count, count);
  lua_newtable(lua);
  for (int i = 0; i < count; ++i) {
    const pm_value& value = values[i];
    if (value.status == PM_UNAVAILABLE) {
      lua_pushstring(lua, value.reason);
      lua_rawseti(lua, -2, i + 1);
      continue;
    }
    if (value.status == PM_ESTIMATED) {
      lua_pushnumber(lua, value.coverage);
      lua_rawseti(lua, -2, i + 1);
    }
    if (static_cast<double>(value.count) == value.number && *pm_event_set_unit(set, i) != 's') {
      lua_pushinteger(lua, value.count);
    } else {
      lua_pushnumber(lua, value.number);
    }
    lua_rawseti(lua, -3, i + 1);
  }
  return 2;
}

int count_lua_hardware_counters(lua_State* lua) {
  const int count = pm_hardware_counters();
  if (count < 0) return push_lua_status(lua, count);
  lua_pushinteger(lua, count);
  return 1;
}

}  // namespace

void add_lua_event_sets(lua_State* lua) {
  static constexpr std::array<luaL_Reg, 9> functions{{
      {"open_set", open_lua_set},
      {"close_set", close_lua_set},
      {"start", act_on_lua_set<pm_event_set_start>},
      {"reset", act_on_lua_set<pm_event_set_reset>},
      {"read", take_lua_values<pm_event_set_read>},
      {"stop", take_lua_values<pm_event_set_stop>},
      {"accumulate", take_lua_values<pm_event_set_accumulate>},
      {"hardware_counters", count_lua_hardware_counters},
      {},
  }};
  luaL_setfuncs(lua, functions.data(), 0);
}

}  // namespace pm::lua
