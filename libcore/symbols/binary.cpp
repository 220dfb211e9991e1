// Opens a Binary, and finds its unwind rules. binary_names.cpp names its addresses.
#include "symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>

#include "base/text.h"
#include "os/environment.h"

namespace pm {
namespace {

// The start-up code of a dynamic loader has no call frame information, and is at most this long.
constexpr std::uint64_t entry_code_bytes = 96;
// Mappings start on a page, and no page is larger.
constexpr std::uint64_t largest_page_bytes = 64 << 10;

int give_opened_elf(Dwfl_Module* /*module*/, void** opened, const char* name, Dwarf_Addr /*base*/,
                    char** file_name, Elf** elf) {
  *elf = static_cast<Elf*>(*opened);
  // A separate debug file may be beside the file of this name.
  *file_name = ::strdup(name);
  return -1;
}

const Dwfl_Callbacks& session_callbacks() {
  static std::string folders = [] {
    const std::string own = environment_text("PM_DEBUG_PATH");
    return ":.debug:" + (own.empty() ? "" : own + ":") + "/usr/lib/debug";
  }();
  static char* search_path = folders.data();
  static const Dwfl_Callbacks callbacks{give_opened_elf, dwfl_standard_find_debuginfo, nullptr,
                                        &search_path};
  return callbacks;
}

std::shared_ptr<Binary> binary_if_elf(Elf* elf, UniqueFd file, const std::string& path,
                                      std::uint64_t header_address) {
  if (elf_kind(elf) == ELF_K_ELF)
    return std::make_shared<Binary>(elf, std::move(file), path, header_address);
  elf_end(elf);
  return nullptr;
}

}  // namespace

std::shared_ptr<Binary> Binary::from_file(UniqueFd file, const std::string& path) {
  elf_version(EV_CURRENT);
  // A mapping of the file would raise SIGBUS once someone copies another file over it.
  Elf* elf = elf_begin(file.get(), ELF_C_READ, nullptr);
  return binary_if_elf(elf, std::move(file), path, 0);
}

std::shared_ptr<Binary> Binary::from_memory(pid_t process, std::uint64_t header_address,
                                            const std::string& path) {
  // For a name of this form, libdwfl puts a file together from the segments in a process.
  const std::string name = fmt::format("[vdso: {}]", process);
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session{dwfl_begin(&session_callbacks()),
                                                           dwfl_end};
  Dwfl_Module* module = dwfl_report_module(session.get(), name.c_str(), 0, 1);
  Elf* elf = nullptr;
  char* no_name = nullptr;
  if (module != nullptr)
    dwfl_linux_proc_find_elf(module, nullptr, name.c_str(), header_address, &no_name, &elf);
  return binary_if_elf(elf, UniqueFd{}, path, header_address);
}

Binary::Binary(Elf* elf, UniqueFd file, std::string path, std::uint64_t header_address)
    : elf_{elf}, file_{std::move(file)}, path_{std::move(path)}, header_address_{header_address} {
  if (file_) ::fstat(file_.get(), &opened_);
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id); size > 0)
    build_id_.assign(static_cast<const char*>(id), static_cast<std::size_t>(size));
  if (GElf_Ehdr header; gelf_getehdr(elf_, &header) != nullptr) entry_ = header.e_entry;
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf_, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      code_.push_back({{segment.p_vaddr, segment.p_filesz}, segment.p_offset});
  }
}

Binary::~Binary() {
  // The session's module has taken the ELF handle over.
  if (module_ == nullptr) elf_end(elf_);
  dwfl_end(session_);
}

bool Binary::was_overwritten() const {
  struct stat now {};
  return file_ && ::fstat(file_.get(), &now) == 0 &&
         (now.st_size != opened_.st_size || now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
          now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec);
}

std::optional<std::uint64_t> Binary::address_of(std::uint64_t file_offset) const {
  for (const Segment& segment : code_) {
    const std::uint64_t address = file_offset - segment.file_offset + segment.loaded.address;
    if (segment.loaded.holds(address)) return address;
  }
  return std::nullopt;
}

std::string Binary::read_code(std::uint64_t address, std::size_t size_bytes) const {
  std::string bytes(size_bytes, '\0');
  for (const Segment& segment : code_) {
    if (!segment.loaded.holds(address)) continue;
    const auto offset = static_cast<off_t>(address - segment.loaded.address + segment.file_offset);
    if (::pread(file_.get(), bytes.data(), size_bytes, offset) == std::ssize(bytes)) return bytes;
  }
  return {};
}

std::string Binary::library() const { return path_.substr(path_.rfind('/') + 1); }

void Binary::load() {
  if (session_ != nullptr) return;
  session_ = dwfl_begin(&session_callbacks());
  // If the file changed before its first sample, nothing of the old one is left.
  if (was_overwritten()) return;
  // The loader has relocated the tables of an image from memory, so libdwfl needs its true address.
  module_ = dwfl_report_module(session_, path_.c_str(), header_address_,
                               header_address_ + largest_page_bytes);
  if (module_ == nullptr) return;
  void** opened = nullptr;
  dwfl_module_info(module_, &opened, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  *opened = elf_;
  dwfl_report_end(session_, nullptr, nullptr);
  if (dwfl_module_getelf(module_, &bias_) == nullptr) return;

  std::size_t names = 0;
  elf_getshdrstrndx(elf_, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    const char* text = gelf_getshdr(section, &header) == nullptr
                           ? nullptr
                           : elf_strptr(elf_, names, header.sh_name);
    const std::string_view name = text == nullptr ? "" : text;
    if (name.starts_with(".plt") || name == ".iplt")
      plts_.push_back({header.sh_addr, header.sh_size});
    if (name == ".eh_frame") {
      eh_frame_ = elf_getdata(section, nullptr);
      eh_frame_address_ = header.sh_addr;
    }
    is_go_ = is_go_ || name == ".go.buildinfo";
    has_debug_frame_ = has_debug_frame_ || name.ends_with("debug_frame");
    // libelf keeps what it has read, so the names survive if the file is overwritten later.
    if (name == ".symtab" || name == ".strtab" || name == ".dynsym" || name == ".dynstr")
      elf_getdata(section, nullptr);
  }
  if (eh_frame_ == nullptr) find_eh_frame_by_segments();
}

// An image from memory has no sections. The header of .eh_frame has a segment, and after its first
// four bytes the distance to .eh_frame.
void Binary::find_eh_frame_by_segments() {
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf_, index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    const Elf_Data* distance =
        elf_getdata_rawchunk(elf_, static_cast<std::int64_t>(segment.p_offset) + 4, 4, ELF_T_SWORD);
    if (distance == nullptr) return;
    eh_frame_address_ =
        segment.p_vaddr + 4 +
        static_cast<std::uint64_t>(*static_cast<const std::int32_t*>(distance->d_buf));
  }
  for (int index = 0; gelf_getphdr(elf_, index, &segment) != nullptr; ++index) {
    const std::uint64_t within = eh_frame_address_ - segment.p_vaddr;
    if (eh_frame_address_ == 0 || segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
    eh_frame_ = elf_getdata_rawchunk(elf_, static_cast<std::int64_t>(segment.p_offset + within),
                                     segment.p_filesz - within, ELF_T_BYTE);
  }
}

bool Binary::is_in_plt(std::uint64_t address) const {
  return std::ranges::any_of(plts_, [&](const Extent& plt) { return plt.holds(address); });
}

const UnwindRule* Binary::rule_at(std::uint64_t address) {
  const auto [entry, is_new] = rules_.try_emplace(address);
  if (is_new) entry->second = read_rule(address);
  return entry->second ? &*entry->second : nullptr;
}

std::optional<UnwindRule> Binary::read_rule(std::uint64_t address) {
  load();
#if defined(__aarch64__)
  // A handler returns to the start of this function, and the byte before it is asked for.
  const std::array around{address, address + 1};
  if (library() == "[vdso]" &&
      std::ranges::count(symbols_at(around, std::array<std::uint64_t, 2>{}),
                         "__kernel_rt_sigreturn") > 0)
    return signal_frame_rule();
#endif
  Dwarf_Addr unused = 0;
  auto rule = read_unwind_rule(dwfl_module_eh_cfi(module_, &unused), address);
  if (!rule && has_debug_frame_)
    rule = read_unwind_rule(dwfl_module_dwarf_cfi(module_, &unused), address);
  if (!rule && is_in_plt(address)) return bare_frame_rule(0);
  if (!rule && entry_ != 0 && Extent{entry_, entry_code_bytes}.holds(address))
    return outermost_rule();
  return rule;
}

}  // namespace pm
