// Regions, markers and application counters for Lua. No frame here has a destructor.
#include <array>
#include <climits>
#include <cstdint>

#include "likwid-marker.h"
#include "parts.h"
#include "pm/pm.h"

namespace pm::lua {
namespace {

template <auto Call>
int pass_lua_name(lua_State* lua) {
  return push_lua_status(lua, Call(luaL_checkstring(lua, 1)));
}

// As LIKWID's: the number of events, their values, the seconds and the calls.
int get_lua_marker(lua_State* lua) {
  std::array<double, PM_MAX_VALUES> values{};
  int count = PM_MAX_VALUES;
  double seconds = 0;
  int calls = 0;
  likwid_markerGetRegion(luaL_checkstring(lua, 1), &count, values.data(), &seconds, &calls);
  lua_pushinteger(lua, count);
  lua_createtable(lua, count, 0);
  for (int i = 0; i < count; ++i) {
    lua_pushnumber(lua, values[i]);
    lua_rawseti(lua, -2, i + 1);
  }
  lua_pushnumber(lua, seconds);
  lua_pushinteger(lua, calls);
  return 4;
}

int push_lua_id(lua_State* lua, int id) {
  if (id < 0) return push_lua_status(lua, id);
  lua_pushinteger(lua, id);
  return 1;
}

// (name, scope, type, help or nil, whether it is a level)
int register_lua_counter(lua_State* lua) {
  const char* name = luaL_checkstring(lua, 1);
  const int scope = pm_counter_scope_name_to_id(luaL_checkstring(lua, 2));
  if (scope < 0) return push_lua_status(lua, scope);
  const int type = pm_counter_type_name_to_id(luaL_checkstring(lua, 3));
  if (type < 0) return push_lua_status(lua, type);
  const auto call = lua_toboolean(lua, 5) != 0 ? pm_counter_register_level : pm_counter_register;
  return push_lua_id(lua, call(scope, name, type, luaL_optstring(lua, 4, nullptr)));
}

int register_lua_codelet(lua_State* lua) {
  return push_lua_id(lua, pm_codelet_register(luaL_checkstring(lua, 1)));
}

int lua_int_at(lua_State* lua, int position) {
  const lua_Integer number = luaL_checkinteger(lua, position);
  luaL_argcheck(lua, number >= INT_MIN && number <= INT_MAX, position, "out of range");
  return static_cast<int>(number);
}

// (id, value, index or nil)
template <auto Whole, auto WholeAt, auto Real, auto RealAt>
int change_lua_counter(lua_State* lua) {
  const int id = lua_int_at(lua, 1);
  const bool indexed = !lua_isnoneornil(lua, 3);
  const int index = indexed ? lua_int_at(lua, 3) : 0;
  if (pm_counter_type_of(id) == PM_COUNTER_INT64) {
    const lua_Integer value = luaL_checkinteger(lua, 2);
    return push_lua_status(lua, indexed ? WholeAt(id, index, value) : Whole(id, value));
  }
  const double value = luaL_checknumber(lua, 2);
  return push_lua_status(lua, indexed ? RealAt(id, index, value) : Real(id, value));
}

// (id, index or nil)
int get_lua_counter(lua_State* lua) {
  const int id = lua_int_at(lua, 1);
  const bool indexed = !lua_isnoneornil(lua, 2);
  const int index = indexed ? lua_int_at(lua, 2) : 0;
  int status = 0;
  if (pm_counter_type_of(id) == PM_COUNTER_INT64) {
    std::int64_t value = 0;
    status =
        indexed ? pm_counter_get_int64_at(id, index, &value) : pm_counter_get_int64(id, &value);
    lua_pushinteger(lua, value);
  } else {
    double value = 0;
    status =
        indexed ? pm_counter_get_double_at(id, index, &value) : pm_counter_get_double(id, &value);
    lua_pushnumber(lua, value);
  }
  return status < 0 ? push_lua_status(lua, status) : 1;
}

}  // namespace

void add_lua_instruments(lua_State* lua) {
#define PM_CHANGE(VERB) \
  change_lua_counter<VERB##_int64, VERB##_int64_at, VERB##_double, VERB##_double_at>
  static constexpr std::array<luaL_Reg, 15> functions{{
      {"region_begin", pass_lua_name<pm_region_begin>},
      {"region_begin_process", pass_lua_name<pm_region_begin_process>},
      {"region_end", pass_lua_name<pm_region_end>},
      {"marker_register", pass_lua_name<likwid_markerRegisterRegion>},
      {"marker_start", pass_lua_name<likwid_markerStartRegion>},
      {"marker_stop", pass_lua_name<likwid_markerStopRegion>},
      {"marker_reset", pass_lua_name<likwid_markerResetRegion>},
      {"marker_get", get_lua_marker},
      {"counter_register", register_lua_counter},
      {"codelet_register", register_lua_codelet},
      {"counter_add", PM_CHANGE(pm_counter_add)},
      {"counter_set", PM_CHANGE(pm_counter_set)},
      {"counter_max", PM_CHANGE(pm_counter_max)},
      {"counter_get", get_lua_counter},
      {},
  }};
#undef PM_CHANGE
  luaL_setfuncs(lua, functions.data(), 0);
}

}  // namespace pm::lua
