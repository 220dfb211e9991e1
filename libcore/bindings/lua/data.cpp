#include "data.h"

#include <array>
#include <cstdio>

#include "pm/error.h"

namespace pm::lua {
namespace {

// Lua reports a lack of memory by longjmp, so no local here may have a destructor.
void push_lua_data(lua_State* lua, const LuaData& data) {  // NOLINT(misc-no-recursion)
  luaL_checkstack(lua, 2, nullptr);
  if (const auto* truth = std::get_if<bool>(&data.value)) {
    lua_pushboolean(lua, static_cast<int>(*truth));
  } else if (const auto* integer = std::get_if<lua_Integer>(&data.value)) {
    lua_pushinteger(lua, *integer);
  } else if (const auto* number = std::get_if<double>(&data.value)) {
    lua_pushnumber(lua, *number);
  } else if (const auto* text = std::get_if<std::string>(&data.value)) {
    lua_pushlstring(lua, text->data(), text->size());
  } else if (const auto* list = std::get_if<LuaList>(&data.value)) {
    lua_createtable(lua, static_cast<int>(list->size()), 0);
    lua_Integer index = 0;
    for (const LuaData& element : *list) {
      push_lua_data(lua, element);
      lua_rawseti(lua, -2, ++index);
    }
  } else if (const auto* record = std::get_if<LuaRecord>(&data.value)) {
    lua_createtable(lua, 0, static_cast<int>(record->size()));
    for (const LuaField& field : *record) {
      push_lua_data(lua, field.data);
      lua_setfield(lua, -2, field.key);
    }
  } else {
    lua_pushnil(lua);
  }
}

int push_pointed_data(lua_State* lua) {
  push_lua_data(lua, *static_cast<const LuaData*>(lua_touserdata(lua, 1)));
  return 1;
}

using Message = std::array<char, 1024>;

// Gives Lua's status of pushing the body's result; or nothing, and the exception's `message`.
std::optional<int> run_and_push(lua_State* lua, LuaBody body, Message& message) noexcept {
  try {
    LuaData result = body(LuaArguments{lua});
    lua_pushcfunction(lua, push_pointed_data);
    lua_pushlightuserdata(lua, &result);
    return lua_pcall(lua, 1, 1, 0);
  } catch (const Error& error) {
    std::snprintf(message.data(), message.size(), "%s%s%s", error.what(),
                  error.remedy().empty() ? "" : "; ", error.remedy().c_str());
  } catch (const std::bad_alloc&) {
    message = {"out of memory"};
  } catch (const std::exception& error) {
    std::snprintf(message.data(), message.size(), "%s", error.what());
  }
  return std::nullopt;
}

UsageError bad_argument(lua_State* lua, int position, const char* expected) {
  return UsageError{"bad argument #" + std::to_string(position) + " (" + expected +
                    " expected, got " + luaL_typename(lua, position) + ")"};
}

}  // namespace

LuaData::LuaData() = default;
LuaData::LuaData(const char* text) : value{std::string{text}} {}
LuaData::LuaData(std::string text) : value{std::move(text)} {}
LuaData::LuaData(bool truth) : value{truth} {}
LuaData::LuaData(double number) : value{number} {}
LuaData::LuaData(LuaList list) : value{std::move(list)} {}
LuaData::LuaData(LuaRecord record) : value{std::move(record)} {}

LuaData nil_if_empty(const std::string& text) { return text.empty() ? LuaData{} : LuaData{text}; }

std::string LuaArguments::text(int position) const {
  if (lua_type(lua_, position) != LUA_TSTRING) throw bad_argument(lua_, position, "string");
  std::size_t size = 0;
  const char* text = lua_tolstring(lua_, position, &size);
  return {text, size};
}

lua_Integer LuaArguments::integer(int position) const {
  int is_integer = 0;
  const lua_Integer number = lua_tointegerx(lua_, position, &is_integer);
  if (is_integer == 0) throw bad_argument(lua_, position, "integer");
  return number;
}

int call_for_lua(lua_State* lua, LuaBody body) {
  Message message{};
  if (const auto status = run_and_push(lua, body, message))
    return status == LUA_OK ? 1 : lua_error(lua);
  lua_pushnil(lua);
  lua_pushstring(lua, message.data());
  return 2;
}

}  // namespace pm::lua
