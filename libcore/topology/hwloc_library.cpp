#include "topology/hwloc_library.h"

#include <span>

namespace pm {

const Hwloc& hwloc() {
  static const Hwloc functions;
  return functions;
}

std::vector<hwloc_obj_t> objects_of_type(hwloc_topology_t tree, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  hwloc_obj_t object = hwloc().get_obj_by_depth(tree, hwloc().get_type_depth(tree, type), 0);
  for (; object != nullptr; object = object->next_cousin) objects.push_back(object);
  return objects;
}

hwloc_obj_t ancestor_of_type(hwloc_obj_t object, hwloc_obj_type_t type) {
  while (object != nullptr && object->type != type) object = object->parent;
  return object;
}

std::optional<std::string_view> find_info(const hwloc_info_s* infos, unsigned count,
                                          std::string_view name) {
  for (const auto& info : std::span{infos, count}) {
    if (info.name == name) return info.value;
  }
  return std::nullopt;
}

}  // namespace pm
