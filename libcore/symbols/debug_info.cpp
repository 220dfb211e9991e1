#include "symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "symbols/demangle.h"

namespace pm {
namespace {

// Far above what compilers write. It bounds the recursion on a damaged file.
constexpr int die_depth_limit = 400;

bool is_naming_scope(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
         tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

const char* text_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

bool is_fortran_unit(Dwarf_Die& unit) {
  const int language = dwarf_srclang(&unit);
  return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
         language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
         language == DW_LANG_Fortran08;
}

// libdw's dwarf_getscopes() searches a whole unit for each address. This takes all addresses down
// the tree together.
class DebugInfoReader {
 public:
  explicit DebugInfoReader(std::span<const std::uint64_t> addresses)
      : addresses_{addresses}, found_(addresses.size()) {}

  // With split DWARF, the skeleton has the ranges and the lines, and `unit` has the functions.
  void read_unit(Dwarf_Die& skeleton, Dwarf_Die& unit) {
    std::vector<std::size_t> own = covered_by(skeleton);
    if (own.empty()) return;
    unnamed_ = own.size();
    // Most functions are found without a look into every class and every other function.
    for (const bool everywhere : {false, true}) visit_children(unit, everywhere, 0);
    for (const std::size_t index : own) {
      DebugFrames& found = found_[index];
      found.is_fortran = is_fortran_unit(unit);
      if (found.frames.empty()) found.frames.emplace_back();
      Dwarf_Line* line = dwarf_getsrc_die(&skeleton, addresses_[index]);
      int number = 0;
      if (line == nullptr || dwarf_lineno(line, &number) != 0) continue;
      found.frames.back().file = path_in(skeleton, dwarf_linesrc(line, nullptr, nullptr));
      found.frames.back().line = static_cast<unsigned>(number);
    }
  }

  std::vector<DebugFrames> take() { return std::move(found_); }

 private:
  // The indices of the addresses in the DIE's ranges.
  std::vector<std::size_t> covered_by(Dwarf_Die& die) const {
    std::vector<std::size_t> indices;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
      // The linker moves the functions that it discards to address 0 or 1.
      if (start <= 1) continue;
      for (auto address = std::ranges::lower_bound(addresses_, start);
           address != addresses_.end() && *address < end; ++address)
        indices.push_back(static_cast<std::size_t>(address - addresses_.begin()));
    }
    return indices;
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by die_depth_limit.
  void visit_children(Dwarf_Die& parent, bool everywhere, int depth) {
    Dwarf_Die die;
    if (depth > die_depth_limit || unnamed_ == 0 || dwarf_child(&parent, &die) != 0) return;
    do {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram) add_function(die);
      if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
          (everywhere && (is_naming_scope(tag) || tag == DW_TAG_lexical_block)))
        visit_children(die, everywhere, depth + 1);
    } while (unnamed_ > 0 && dwarf_siblingof(&die, &die) == 0);
  }

  void add_function(Dwarf_Die& function) {
    std::vector<std::size_t> own = covered_by(function);
    // A unit can describe one piece of code twice, as when the linker folds equal functions.
    std::erase_if(own, [this](std::size_t index) { return !found_[index].frames.empty(); });
    if (own.empty()) return;
    unnamed_ -= std::min(unnamed_, own.size());
    for (const std::size_t index : own) found_[index].frames.push_back(frame_of(function));
    add_inlined(function, 1, 0);
  }

  // `level` is the number of frames that an address in `parent` has.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by die_depth_limit.
  void add_inlined(Dwarf_Die& parent, std::size_t level, int depth) {
    Dwarf_Die die;
    if (depth > die_depth_limit || dwarf_child(&parent, &die) != 0) return;
    do {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_lexical_block) add_inlined(die, level, depth + 1);
      if (tag != DW_TAG_inlined_subroutine) continue;
      bool entered = false;
      for (const std::size_t index : covered_by(die)) {
        SourceFrames& frames = found_[index].frames;
        if (frames.size() != level) continue;
        Dwarf_Attribute attribute;
        Dwarf_Word line = 0;
        dwarf_formudata(dwarf_attr(&die, DW_AT_call_line, &attribute), &line);
        frames.back().line = static_cast<unsigned>(line);
        frames.back().file = file_attribute(die, DW_AT_call_file);
        frames.push_back(frame_of(die));
        entered = true;
      }
      if (entered) add_inlined(die, level + 1, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
  }

  SourceFrame frame_of(Dwarf_Die& function) {
    return {name_of(function, 0), file_attribute(function, DW_AT_decl_file)};
  }

  // Compilers leave the mangled name out for a function that no other file can call.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by die_depth_limit.
  const std::string& name_of(Dwarf_Die& die, int depth) {
    Dwarf_Die declaration = declaration_of(die);
    const auto [entry, is_new] = names_.try_emplace(declaration.addr);
    std::string& name = entry->second;
    if (!is_new || depth > die_depth_limit) return name;
    const char* mangled = text_attribute(die, DW_AT_linkage_name);
    if (mangled == nullptr) mangled = text_attribute(die, DW_AT_MIPS_linkage_name);
    if (mangled != nullptr && mangled[0] == '_' && (mangled[1] == 'Z' || mangled[1] == 'R'))
      return name = readable_name(mangled);

    const char* own = text_attribute(die, DW_AT_name);
    const int tag = dwarf_tag(&declaration);
    name = own != nullptr             ? own
           : tag == DW_TAG_namespace  ? "(anonymous namespace)"
           : tag == DW_TAG_subprogram ? ""
                                      : "{unnamed type}";
    if (auto scope = scope_of(declaration); scope && !name.empty())
      name = name_of(*scope, depth + 1) + "::" + name;
    // The only unnamed type that can be called is a lambda's.
    name = replaced(name, "{unnamed type}::operator()", "{lambda}::operator()");
    return name;
  }

  static Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int step = 0; step < die_depth_limit; ++step) {
      Dwarf_Attribute link;
      const bool links = dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
                         dwarf_attr(&die, DW_AT_specification, &link) != nullptr;
      Dwarf_Die origin;
      if (!links || dwarf_formref_die(&link, &origin) == nullptr) break;
      die = origin;
    }
    return die;
  }

  // The innermost namespace, class or function around a DIE. DWARF has no links upwards, but each
  // DIE lies between its parent and that parent's next sibling.
  std::optional<Dwarf_Die> scope_of(Dwarf_Die& die) {
    std::optional<Dwarf_Die> scope;
    Dwarf_Die outer;
    if (dwarf_diecu(&die, &outer, nullptr, nullptr) == nullptr) return scope;
    while (true) {
      const std::vector<Dwarf_Die>& children = children_of_die(outer);
      const auto after = std::ranges::upper_bound(children, die.addr, {}, &Dwarf_Die::addr);
      if (after == children.begin() || after[-1].addr == die.addr) return scope;
      outer = after[-1];
      if (is_naming_scope(dwarf_tag(&outer))) scope = outer;
    }
  }

  const std::vector<Dwarf_Die>& children_of_die(Dwarf_Die& parent) {
    const auto [entry, is_new] = children_.try_emplace(parent.addr);
    Dwarf_Die child;
    if (is_new && dwarf_child(&parent, &child) == 0) {
      do {
        entry->second.push_back(child);
      } while (dwarf_siblingof(&child, &child) == 0);
    }
    return entry->second;
  }

  // dwarf_decl_file() takes DWARF 5's file 0, which Clang uses, for no file.
  std::string file_attribute(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Half version = 0;
    Dwarf_Files* files = nullptr;
    if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &index) != 0 ||
        dwarf_cu_die(attribute.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) ==
            nullptr ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
      return {};
    return path_in(unit, dwarf_filesrc(files, index, nullptr, nullptr));
  }

  const std::string& path_in(Dwarf_Die& unit, const char* file) {
    const auto [entry, is_new] = paths_.try_emplace(file);
    if (!is_new || file == nullptr) return entry->second;
    std::filesystem::path path{file};
    // libdw has put a relative folder in front already.
    const char* folder = text_attribute(unit, DW_AT_comp_dir);
    if (folder != nullptr && folder[0] == '/') path = folder / path;
    return entry->second = path.lexically_normal().string();
  }

  std::span<const std::uint64_t> addresses_;
  std::vector<DebugFrames> found_;
  // Of the current unit's addresses, those whose function has not been found.
  std::size_t unnamed_ = 0;
  // By the address of a DIE, or of libdw's own string.
  std::unordered_map<const void*, std::string> names_;
  std::unordered_map<const void*, std::string> paths_;
  std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
};

}  // namespace

std::vector<DebugFrames> read_debug_frames(Dwarf* dwarf, std::span<const std::uint64_t> addresses) {
  DebugInfoReader reader{addresses};
  Dwarf_CU* unit = nullptr;
  std::uint8_t type = 0;
  Dwarf_Die top;
  Dwarf_Die split;
  while (dwarf != nullptr &&
         dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &top, &split) == 0) {
    if (type == DW_UT_compile || type == DW_UT_skeleton)
      reader.read_unit(top, split.addr == nullptr ? top : split);
  }
  return reader.take();
}

}  // namespace pm
