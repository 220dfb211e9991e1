// PerCpuSet, for likwid.lua.
#include <array>

#include "data.h"
#include "parts.h"
#include "pm/per_cpu_set.h"

namespace pm::lua {
namespace {

constexpr const char* lua_group_type = "pm.native_group";

PerCpuSet& lua_cpu_group(const LuaArguments& arguments) {
  void* group = *static_cast<void**>(arguments.memory(1));
  if (group == nullptr) throw UsageError{"the group is closed"};
  return *static_cast<PerCpuSet*>(group);
}

int close_lua_group(lua_State* lua) {
  void*& place = *static_cast<void**>(luaL_checkudata(lua, 1, lua_group_type));
  delete static_cast<PerCpuSet*>(std::exchange(place, nullptr));
  return 0;
}

// (text, cpus, handle)
LuaData fill_lua_group(const LuaArguments& arguments) {
  auto* made = new PerCpuSet{arguments.text(1), arguments.text(2)};
  *static_cast<void**>(arguments.memory(3)) = made;
  const PerCpuSet::Contents& contents = made->contents();
  const auto metric = [](const PerCpuSet::Metric& own) {
    return LuaRecord{{"name", own.name}, {"unit", own.unit}, {"formula", own.formula}};
  };
  const bool is_group = !contents.group.empty();
  return LuaRecord{{"name", nil_if_empty(contents.group)},
                   {"summary", is_group ? LuaData{contents.summary} : LuaData{}},
                   {"description", is_group ? LuaData{contents.description} : LuaData{}},
                   {"events", lua_list_of(contents.events)},
                   {"metrics", lua_list_of(contents.metrics, metric)}};
}

// (text, cpus). Gives a handle and a description.
int open_lua_group(lua_State* lua) {
  lua_settop(lua, 2);
  push_lua_handle(lua, lua_group_type, close_lua_group);
  call_for_lua(lua, fill_lua_group);
  return 2;
}

template <void (PerCpuSet::*Call)()>
LuaData act_on_lua_group(const LuaArguments& arguments) {
  (lua_cpu_group(arguments).*Call)();
  return true;
}

PerCpuSet::Periods lua_periods(bool last) {
  return last ? PerCpuSet::Periods::last : PerCpuSet::Periods::all;
}

// (handle, whether a metric, its position, the CPU's position, whether of the last period)
LuaData lua_group_value(const LuaArguments& arguments) {
  const auto get = arguments.truth(2) ? &PerCpuSet::metric : &PerCpuSet::event;
  const EventValue value = (lua_cpu_group(arguments).*get)(
      arguments.integer(3) - 1, arguments.integer(4) - 1, lua_periods(arguments.truth(5)));
  if (!value.available()) return LuaRecord{{"reason", std::string{value.reason()}}};
  return LuaRecord{{"number", value.number()}, {"coverage", value.coverage()}};
}

LuaData lua_group_seconds(const LuaArguments& arguments) {
  return lua_cpu_group(arguments).seconds(lua_periods(arguments.truth(2)));
}

template <LuaBody Body>
int lua_group_method(lua_State* lua) {
  luaL_checkudata(lua, 1, lua_group_type);
  return call_for_lua(lua, Body);
}

}  // namespace

void add_lua_cpu_groups(lua_State* lua) {
  static constexpr std::array<luaL_Reg, 9> functions{{
      {"open_group", open_lua_group},
      {"close_group", close_lua_group},
      {"probe_group", lua_group_method<act_on_lua_group<&PerCpuSet::probe>>},
      {"start_group", lua_group_method<act_on_lua_group<&PerCpuSet::start>>},
      {"read_group", lua_group_method<act_on_lua_group<&PerCpuSet::read>>},
      {"stop_group", lua_group_method<act_on_lua_group<&PerCpuSet::stop>>},
      {"group_value", lua_group_method<lua_group_value>},
      {"group_seconds", lua_group_method<lua_group_seconds>},
      {},
  }};
  luaL_setfuncs(lua, functions.data(), 0);
}

}  // namespace pm::lua
