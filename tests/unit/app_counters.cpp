#include <doctest/doctest.h>

#include <array>
#include <map>
#include <random>
#include <thread>

#include "pm/counter.h"

namespace pm {

TEST_CASE("scopes, types and counters convert between name and id") {
  for (const int scope : {PM_COUNTER_GLOBAL, PM_COUNTER_PER_WORKER, PM_COUNTER_PER_CODELET})
    CHECK(pm_counter_scope_name_to_id(pm_counter_scope_id_to_name(scope)) == scope);
  for (const int type : {PM_COUNTER_INT32, PM_COUNTER_INT64, PM_COUNTER_FLOAT, PM_COUNTER_DOUBLE})
    CHECK(pm_counter_type_name_to_id(pm_counter_type_id_to_name(type)) == type);
  CHECK(pm_counter_scope_name_to_id(" Per_Worker") == PM_COUNTER_PER_WORKER);
  CHECK(pm_counter_type_name_to_id("int128") == PM_ERROR_USAGE);
  CHECK(pm_counter_scope_id_to_name(3) == nullptr);

  const int before = pm_counter_count(PM_COUNTER_PER_CODELET);
  const int id =
      pm_counter_register(PM_COUNTER_PER_CODELET, "listed", PM_COUNTER_FLOAT, "Its help");
  CHECK(pm_counter_register(PM_COUNTER_PER_CODELET, "listed", PM_COUNTER_FLOAT, nullptr) == id);
  CHECK(pm_counter_count(PM_COUNTER_PER_CODELET) == before + 1);
  CHECK(pm_counter_nth_to_id(PM_COUNTER_PER_CODELET, before) == id);
  CHECK(pm_counter_nth_to_id(PM_COUNTER_PER_CODELET, before + 1) == PM_ERROR_USAGE);
  CHECK(pm_counter_name_to_id(pm_counter_id_to_name(id)) == id);
  CHECK(pm_counter_type_of(id) == PM_COUNTER_FLOAT);
  CHECK(pm_counter_scope_of(id) == PM_COUNTER_PER_CODELET);
  CHECK(std::string{pm_counter_help(id)} == "Its help");

  std::string text(std::size_t{1} << 16U, '\0');
  FILE* stream = ::fmemopen(text.data(), text.size(), "w");
  CHECK(pm_counter_list_all(stream) == PM_OK);
  std::fclose(stream);
  CHECK(text.find("per_codelet  float   listed") != std::string::npos);
  CHECK(text.find("pm.regions.calls") != std::string::npos);
}

TEST_CASE("misuse of a counter is refused, also after a right use") {
  const int global = pm_counter_register(PM_COUNTER_GLOBAL, "misused", PM_COUNTER_INT32, "");
  const int each = pm_counter_register(PM_COUNTER_PER_WORKER, "misused.each", PM_COUNTER_INT32, "");
  CHECK(pm_counter_add_int32(global, INT32_MAX) == PM_OK);
  CHECK(pm_counter_add_int32_at(each, 0, 1) == PM_OK);
  for (const int status :
       {pm_counter_add_int64(global, 1), pm_counter_add_int32_at(global, 0, 1),
        pm_counter_add_int32_at(global, -1, 1), pm_counter_add_int32(each, 1),
        pm_counter_add_int32_at(each, 1 << 24, 1), pm_counter_add_int32(-1, 1),
        pm_counter_add_int32(INT32_MAX, 1), pm_counter_get_int32(each, nullptr),
        pm_counter_register(PM_COUNTER_GLOBAL, "misused", PM_COUNTER_INT64, ""),
        pm_counter_register(PM_COUNTER_GLOBAL, "", PM_COUNTER_INT64, ""),
        pm_counter_register(PM_COUNTER_GLOBAL, nullptr, PM_COUNTER_INT64, ""),
        pm_counter_register(PM_COUNTER_GLOBAL, "pm.mine", PM_COUNTER_INT64, ""),
        pm_counter_register(9, "scope", PM_COUNTER_INT64, ""), pm_counter_unlisten(999)}) {
    CHECK(status == PM_ERROR_USAGE);
  }
  std::int32_t value = 0;
  CHECK((pm_counter_get_int32(global, &value) == PM_OK && value == INT32_MAX));
  pm_counter_add_int32(global, 1);
  CHECK(pm_counter_get_int32(global, &value) == PM_ERROR_UNAVAILABLE);
}

TEST_CASE("any order of adds, sets and maxima from changing threads gives the plain result") {
  std::mt19937 random{5};
  for (int trial = 0; trial < 40; ++trial) {
    const AppCounter<std::int64_t> whole{PM_COUNTER_PER_WORKER, "whole" + std::to_string(trial)};
    const AppCounter<double> real{PM_COUNTER_PER_WORKER, "real" + std::to_string(trial)};
    std::map<int, std::int64_t> expected;
    const auto change = [&](bool only_adds) {
      const int index = static_cast<int>(random() % 3) * 256;
      const auto operand = static_cast<std::int64_t>(random() % 200) - 100;
      const auto [entry, first] = expected.try_emplace(index, 0);
      const auto kind = only_adds ? 0 : random() % 3;
      (whole.*
       std::array{&decltype(whole)::add_at, &decltype(whole)::set_at, &decltype(whole)::max_at}.at(
           kind))(index, operand);
      (real.*
       std::array{&decltype(real)::add_at, &decltype(real)::set_at, &decltype(real)::max_at}.at(
           kind))(index, static_cast<double>(operand));
      entry->second = kind == 0            ? entry->second + operand
                      : kind == 1 || first ? operand
                                           : std::max(entry->second, operand);
    };
    for (int step = 0; step < 30; ++step) {
      if (step % 4 == 0) {
        std::thread{change, step < trial % 15}.join();
      } else {
        change(step < trial % 15);
      }
    }
    for (const auto& [index, value] : expected) {
      CHECK(whole.value_at(index) == value);
      CHECK(real.value_at(index) == static_cast<double>(value));
    }
  }
}

TEST_CASE("a listener gets its counters of the published scope, until it leaves") {
  const AppCounter<double> global{PM_COUNTER_GLOBAL, "heard.global"};
  const AppCounter<std::int64_t> first{PM_COUNTER_PER_WORKER, "heard.first"};
  const AppCounter<std::int64_t> second{PM_COUNTER_PER_WORKER, "heard.second"};
  struct Heard {
    int handle = 0;
    std::vector<double> values;
  } heard;
  const std::array ids{second.id(), global.id(), first.id()};
  heard.handle = pm_counter_listen(
      ids.data(), ids.size(),
      [](const pm_counter_sample* samples, int count, void* context) {
        auto& own = *static_cast<Heard*>(context);
        for (int i = 0; i < count; ++i) own.values.push_back(samples[i].number);
        if (samples[0].index < 0) pm_counter_unlisten(own.handle);
      },
      &heard);
  global.add(0.5);
  first.add_at(2, 10);
  second.add_at(2, 20);
  second.add_at(3, 99);
  pm_counter_publish(PM_COUNTER_PER_CODELET, 2);
  pm_counter_publish(PM_COUNTER_PER_WORKER, 2);
  pm_counter_publish(PM_COUNTER_GLOBAL, 0);
  pm_counter_publish(PM_COUNTER_GLOBAL, 0);
  CHECK(heard.values == std::vector<double>{20, 10, 0.5});
}

}  // namespace pm
