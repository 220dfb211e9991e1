// A profile in pprof's format: the protocol buffer of its profile.proto, in gzip.
#include <zlib.h>

#include "base/escape.h"
#include "report/profile/report.h"

namespace pm {
namespace {

// A message, written field by field. The numbers in the calls below are those of profile.proto.
class ProtoMessage {
 public:
  ProtoMessage& number(unsigned field, std::uint64_t value) {
    add_varint(field << 3U);
    return add_varint(value);
  }
  ProtoMessage& bytes(unsigned field, std::string_view value) {
    add_varint(field << 3U | 2U).add_varint(value.size()).text += value;
    return *this;
  }
  ProtoMessage& message(unsigned field, const ProtoMessage& value) {
    return bytes(field, value.text);
  }
  // Also an item of a packed list.
  ProtoMessage& add_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) text += static_cast<char>(value | 0x80U);
    text += static_cast<char>(value);
    return *this;
  }

  std::string text;
};

std::string gzipped(std::string& text) {
  constexpr int gzip_window = 15 + 16;
  z_stream stream{};
  if (text.size() > INT32_MAX || deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                                              gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw Error{"the profile is too large for pprof's format", "save it as JSON"};
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

void write_profile_pprof(const ProfileReport& report, Output& output) {
  const Profile& profile = report.profile;
  const SampledEvent& event = profile.sampled;
  Numbered<std::string> strings;
  const auto string = [&](const std::string& text) { return strings.add(valid_utf8(text)); };
  string("");
  ProtoMessage proto;
  const std::string kind = event.name == cpu_time_event    ? "cpu"
                           : event.name == wall_time_event ? "wall"
                                                           : event.name;
  ProtoMessage amount_type;
  amount_type.number(1, string(kind))
      .number(2, string(event.unit == "s" ? "nanoseconds" : "count"));
  proto.message(1, ProtoMessage{}.number(1, string("samples")).number(2, string("count")));
  proto.message(1, amount_type).message(11, amount_type);
  proto.number(12, event.all.amount / std::max<std::uint64_t>(event.all.samples, 1));
  proto.number(10, static_cast<std::uint64_t>(std::min(profile.elapsed_s * 1e9, 9e18)));
  for (const std::string& note : report.notes()) proto.number(13, string(note));

  // Ids start at 1.
  for (const auto& [place, sum] : event.places) {
    ProtoMessage locations;
    for (std::uint32_t node = place.node; node != CallTree::root; node = profile.calls[node].parent)
      locations.add_varint(profile.calls[node].frame + 1);
    ProtoMessage sample;
    sample.message(1, locations)
        .message(2, ProtoMessage{}.add_varint(sum.samples).add_varint(sum.amount));
    for (const ProfileView view : {ProfileView::thread, ProfileView::process}) {
      sample.message(3, ProtoMessage{}
                            .number(1, string(view_names.at(static_cast<std::size_t>(view))))
                            .number(2, string(name_of_place(profile, place, view))));
    }
    proto.message(2, sample);
  }

  // pprof takes the first mapping for the program, and a function for one file.
  Numbered<std::string> libraries;
  Numbered<std::pair<std::uint32_t, std::uint32_t>> functions;
  for (const ProfileRow& row : profile_rows(profile, ProfileView::library)) {
    if (!row.name.starts_with('[')) libraries.add(row.name);
  }
  for (std::uint32_t i = 0; i < profile.frames.size(); ++i) {
    const ProfileFrame& frame = profile.frames[i];
    const std::uint32_t function = functions.add({frame.function, frame.file});
    proto.message(4, ProtoMessage{}
                         .number(1, i + 1)
                         .number(2, libraries.add(profile.functions[frame.function].library) + 1)
                         .message(4, ProtoMessage{}.number(1, function + 1).number(2, frame.line)));
  }
  for (std::uint32_t i = 0; i < libraries.size(); ++i) {
    // These flags say that the names are there, so that pprof does not look for the binaries.
    ProtoMessage mapping;
    for (const unsigned flag : {7U, 8U, 9U, 10U}) mapping.number(flag, 1);
    proto.message(3, mapping.number(1, i + 1).number(5, string(libraries[i])));
  }
  for (std::uint32_t i = 0; i < functions.size(); ++i) {
    proto.message(5, ProtoMessage{}
                         .number(1, i + 1)
                         .number(2, string(profile.functions[functions[i].first].name))
                         .number(4, string(profile.files[functions[i].second])));
  }
  for (const std::string& text : strings.items()) proto.bytes(6, text);
  output.write(gzipped(proto.text));
}

}  // namespace pm
