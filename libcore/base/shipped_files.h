// The files of groups/, which are compiled into the library as text.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace pm {

class JsonFile;

// By its path under groups/, such as "cpus/zen4.json", in any letter case.
std::optional<std::string_view> shipped_text(std::string_view path);
// Parsed on first use, and kept as long as the process. Null if there is no such file.
const Json& shipped_file(std::string_view path);
// The same with its lines, or nullptr.
const JsonFile* shipped_source(std::string_view path);

// The file, then the one that its "extends" names, and so on. A name is that of a shipped file in
// `folder`, or else one that `find_other` knows. Throws UsageError.
std::vector<const JsonFile*> with_bases(
    const JsonFile& file, std::string_view folder,
    const std::function<const JsonFile*(const std::string&)>& find_other = {});

// The names, without ".json", of the files right under a folder: "" or "cpus/".
std::vector<std::string> shipped_names(std::string_view folder);

}  // namespace pm
