// CpuGroup, for likwid.lua.
#include <array>

#include "bindings/lua/data.h"
#include "bindings/lua/parts.h"
#include "os/library_lock.h"
#include "pm/error.h"
#include "runtime/event_set/cpu_group.h"
#include "topology/cpu_expression.h"

namespace pm {
namespace {

constexpr const char* lua_group_type = "pm.native_group";

CpuGroup& lua_cpu_group(const LuaArguments& arguments, int position = 1) {
  void* group = *static_cast<void**>(arguments.memory(position));
  if (group == nullptr) throw UsageError{"the group is closed"};
  return *static_cast<CpuGroup*>(group);
}

int close_lua_group(lua_State* lua) {
  void*& place = *static_cast<void**>(luaL_checkudata(lua, 1, lua_group_type));
  delete static_cast<CpuGroup*>(std::exchange(place, nullptr));
  return 0;
}

// (text, cpus, handle)
LuaData fill_lua_group(const LuaArguments& arguments) {
  const LibraryLock lock;
  CpuList cpus = select_cpus(arguments.text(2), Sysroot::from_environment(), CpuUse::observe);
  *static_cast<void**>(arguments.memory(3)) = new CpuGroup{arguments.text(1), std::move(cpus)};
  const CpuGroup& made = lua_cpu_group(arguments, 3);
  const Selection& selection = made.selection();
  const auto& group = made.group();
  const auto event = [&](Item item) { return selection.name_of(item); };
  const auto metric = [&](Item item) {
    const Metric& own = selection.metrics.at(item.index);
    return LuaRecord{{"name", own.name}, {"unit", own.unit}, {"formula", own.formula.text()}};
  };
  return LuaRecord{{"name", group ? LuaData{group->name} : LuaData{}},
                   {"summary", group ? LuaData{group->summary} : LuaData{}},
                   {"description", group ? LuaData{group->description} : LuaData{}},
                   {"events", lua_list_of(made.events(), event)},
                   {"metrics", lua_list_of(made.metrics(), metric)}};
}

// (text, cpus). Gives a handle and a description.
int open_lua_group(lua_State* lua) {
  lua_settop(lua, 2);
  push_lua_handle(lua, lua_group_type, close_lua_group);
  call_for_lua(lua, fill_lua_group);
  return 2;
}

template <void (CpuGroup::*Call)()>
LuaData act_on_lua_group(const LuaArguments& arguments) {
  const LibraryLock lock;
  (lua_cpu_group(arguments).*Call)();
  return true;
}

// (handle, whether a metric, its position, the CPU's position, whether of the last stretch)
LuaData lua_group_value(const LuaArguments& arguments) {
  const CpuGroup& group = lua_cpu_group(arguments);
  const Item item =
      (arguments.truth(2) ? group.metrics() : group.events()).at(arguments.integer(3) - 1);
  const Value value = group.value(item, arguments.integer(4) - 1, arguments.truth(5));
  if (!value.available()) return LuaRecord{{"reason", value.problem->text()}};
  return LuaRecord{{"number", static_cast<double>(value.number)}, {"coverage", value.coverage}};
}

LuaData lua_group_seconds(const LuaArguments& arguments) {
  return lua_cpu_group(arguments).seconds(arguments.truth(2));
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
      {"probe_group", lua_group_method<act_on_lua_group<&CpuGroup::probe>>},
      {"start_group", lua_group_method<act_on_lua_group<&CpuGroup::start>>},
      {"read_group", lua_group_method<act_on_lua_group<&CpuGroup::read>>},
      {"stop_group", lua_group_method<act_on_lua_group<&CpuGroup::stop>>},
      {"group_value", lua_group_method<lua_group_value>},
      {"group_seconds", lua_group_method<lua_group_seconds>},
      {},
  }};
  luaL_setfuncs(lua, functions.data(), 0);
}

}  // namespace pm
