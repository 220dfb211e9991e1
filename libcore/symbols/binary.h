// An executable or a shared library, read through libdw. Its addresses are those in its ELF
// headers.
#pragma once

#include <libelf.h>
#include <sys/stat.h>

#include <unordered_map>

#include "os/unique_fd.h"
#include "symbols/module.h"
#include "symbols/unwind_rule.h"

struct Dwfl;
struct Dwfl_Module;

namespace pm {

class Binary final : public Module {
 public:
  // Both are null unless that is ELF. `path` is the file's name in the process that maps it.
  static std::shared_ptr<Binary> from_file(UniqueFd file, const std::string& path);
  // For the vDSO, and for a file that cannot be opened. It has only its exported symbols.
  static std::shared_ptr<Binary> from_memory(pid_t process, std::uint64_t header_address,
                                             const std::string& path);

  // Takes `elf` over. Only the functions above should call it.
  Binary(Elf* elf, UniqueFd file, std::string path, std::uint64_t header_address);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  ~Binary() override;

  // Its bytes. Empty if it has none.
  [[nodiscard]] const std::string& build_id() const { return build_id_; }
  // Whether the file has been written to since it was opened.
  [[nodiscard]] bool was_overwritten() const;
  // Nothing unless code is loaded from that offset in the file.
  [[nodiscard]] std::optional<std::uint64_t> address_of(std::uint64_t file_offset) const;

  // Empty if those bytes cannot be read.
  [[nodiscard]] std::string read_code(std::uint64_t address, std::size_t size_bytes) const;

  // Null if nothing describes the frame there. Each address is looked up once.
  const UnwindRule* rule_at(std::uint64_t address);

  [[nodiscard]] std::string library() const override;
  std::vector<SourceFrames> describe(std::span<const std::uint64_t> addresses) override;
  [[nodiscard]] std::int64_t built_s() const override { return opened_.st_mtim.tv_sec; }

 private:
  struct Extent {
    std::uint64_t address = 0;
    std::uint64_t size = 0;

    [[nodiscard]] bool holds(std::uint64_t other) const { return other - address < size; }
  };
  struct Segment {
    Extent loaded;
    std::uint64_t file_offset = 0;
  };

  void load();
  void find_eh_frame_by_segments();
  std::optional<UnwindRule> read_rule(std::uint64_t address);
  [[nodiscard]] bool is_in_plt(std::uint64_t address) const;
  // For each address. Empty, or zero, where nothing covers it.
  std::vector<std::string_view> symbols_at(std::span<const std::uint64_t> addresses,
                                           std::span<const std::uint64_t> function_starts);
  std::vector<std::uint64_t> function_starts_at(std::span<const std::uint64_t> addresses);

  Elf* elf_;
  UniqueFd file_;
  struct stat opened_ {};
  std::string path_;
  std::string build_id_;
  std::uint64_t header_address_;
  std::uint64_t entry_ = 0;
  std::vector<Segment> code_;

  // These are set by load(), at the first use of any address.
  Dwfl* session_ = nullptr;
  Dwfl_Module* module_ = nullptr;
  // What libdwfl adds to an address.
  std::uint64_t bias_ = 0;
  std::vector<Extent> plts_;
  // Null if there is none.
  Elf_Data* eh_frame_ = nullptr;
  std::uint64_t eh_frame_address_ = 0;
  bool is_go_ = false;
  bool has_debug_frame_ = false;

  std::unordered_map<std::uint64_t, std::optional<UnwindRule>> rules_;
};

}  // namespace pm
