// Carries values between C++ and Lua, whose errors are jumps that would skip destructors.
#pragma once

#include <concepts>
#include <lua.hpp>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace pm::lua {

// NOLINTBEGIN(misc-no-recursion): a tree, as deep as the code that builds it.
// A template, so that it can be named before LuaData is complete.
template <typename Data>
struct LuaKeyed {
  const char* key;
  Data data;
};

struct LuaData;
using LuaField = LuaKeyed<LuaData>;
using LuaList = std::vector<LuaData>;
using LuaRecord = std::vector<LuaField>;

struct LuaData {
  LuaData();
  LuaData(const char* text);
  LuaData(std::string text);
  LuaData(LuaList list);
  LuaData(LuaRecord record);
  LuaData(bool truth);
  template <std::integral T>
  LuaData(T number) : value{static_cast<lua_Integer>(number)} {}
  LuaData(double number);
  template <typename T>
  LuaData(const std::optional<T>& maybe) : LuaData{maybe ? LuaData{*maybe} : LuaData{}} {}

  std::variant<std::monostate, bool, lua_Integer, double, std::string, LuaList, LuaRecord> value;
};

template <typename Parts, typename Convert>
LuaList lua_list_of(const Parts& parts, const Convert& convert) {
  LuaList list;
  for (const auto& part : parts) list.emplace_back(convert(part));
  return list;
}

template <typename Parts>
LuaList lua_list_of(const Parts& parts) {
  return lua_list_of(parts, [](const auto& part) { return LuaData{part}; });
}
// NOLINTEND(misc-no-recursion)

LuaData nil_if_empty(const std::string& text);

// A call's arguments, from 1. It raises no Lua error, but throws UsageError for a wrong type.
class LuaArguments {
 public:
  explicit LuaArguments(lua_State* lua) : lua_{lua} {}

  [[nodiscard]] std::string text(int position) const;
  [[nodiscard]] lua_Integer integer(int position) const;
  [[nodiscard]] bool truth(int position) const { return lua_toboolean(lua_, position) != 0; }
  // The memory of a userdata that the caller has checked.
  [[nodiscard]] void* memory(int position) const { return lua_touserdata(lua_, position); }

 private:
  lua_State* lua_;
};

using LuaBody = LuaData (*)(const LuaArguments&);

// Returns the body's result to Lua, or nil and the message of its exception.
int call_for_lua(lua_State* lua, LuaBody body);

template <LuaBody Body>
int lua_function(lua_State* lua) {
  return call_for_lua(lua, Body);
}

}  // namespace pm::lua
