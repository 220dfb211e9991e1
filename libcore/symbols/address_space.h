// What code a process has at each address.
#pragma once

#include "symbols/code_mapping.h"
#include "symbols/jit_map.h"

namespace pm {

// The code of a file that could not be read. All of it is one function, named after the file.
class UnreadableFile final : public Module {
 public:
  explicit UnreadableFile(const std::string& path) : name_{path.substr(path.rfind('/') + 1)} {}

  [[nodiscard]] std::string library() const override { return name_; }
  std::vector<SourceFrames> describe(std::span<const std::uint64_t> addresses) override {
    return {addresses.size(), {{name_ + "+?"}}};
  }

 private:
  std::string name_;
};

class AddressSpace {
 public:
  AddressSpace(pid_t process, BinaryFinder& finder)
      : process_{process}, finder_{&finder}, jit_{std::make_shared<JitMap>(process)} {}

  [[nodiscard]] AddressSpace forked_as(pid_t child) const;
  // It replaces whatever was in its range.
  void add(CodeMapping mapping);
  // Takes all mappings from /proc, through a thread that lives. False if that one does not.
  bool reload(pid_t thread);

  struct Code {
    CodeAddress address;
    // Null if nothing describes the frame.
    const UnwindRule* rule = nullptr;
    // Valid until the mappings change.
    const CodeMapping* mapping = nullptr;
    bool is_python_stub = false;
  };
  // Nothing if no code is mapped there.
  std::optional<Code> code_at(std::uint64_t address);

 private:
  pid_t process_;
  BinaryFinder* finder_;
  // By their ends, so that upper_bound() finds the one that holds an address.
  std::map<std::uint64_t, CodeMapping> mappings_;
  std::shared_ptr<JitMap> jit_;
  std::map<std::string, std::shared_ptr<UnreadableFile>> unreadable_;
};

}  // namespace pm
