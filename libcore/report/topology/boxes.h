// Nests a machine's parts as boxes, and places them on a page.
#pragma once

#include <string>
#include <vector>

#include "topology/topology.h"

namespace pm {

// Where two parts hold the same CPUs, the earlier role is drawn outside the later.
enum class BoxRole { machine, socket, node, cache, core, thread };

// Lengths are in pixels. A socket or core is a frame around what it holds, and a node or cache is a
// bar above it.
struct TopologyBox {
  BoxRole role = BoxRole::machine;
  std::string label;
  CpuList cpus;
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

// The height of a bar, a thread and a frame's label.
inline constexpr int box_line_height = 18;
inline constexpr int box_font_size = 10;

// The machine comes first, and each box comes before those inside it.
std::vector<TopologyBox> topology_boxes(const Topology& topology);

}  // namespace pm
