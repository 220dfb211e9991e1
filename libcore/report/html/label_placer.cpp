#include "report/html/label_placer.h"

#include <algorithm>
#include <cmath>

namespace pm {
namespace {

constexpr double placer_cell_pixels = 2;

int placer_cells(double pixels) {
  return static_cast<int>(std::floor(pixels / placer_cell_pixels));
}

}  // namespace

ChartStroke ChartStroke::moved(double along, double across) const {
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  return {x + along * cosine - across * sine, y + along * sine + across * cosine, length, angle,
          radius};
}

LabelPlacer::LabelPlacer(double left, double right, double bottom)
    : left_{left},
      columns_{placer_cells(right - left)},
      rows_{placer_cells(bottom)},
      costs_(static_cast<std::size_t>(columns_) * static_cast<std::size_t>(rows_) + 1) {
  costs_[0] = cost_of_text;
}

std::vector<std::size_t> LabelPlacer::cells_under(const ChartStroke& stroke) const {
  std::vector<std::size_t> cells;
  const int reach = placer_cells(stroke.radius);
  for (int along = -reach; along <= placer_cells(stroke.length) + reach; ++along) {
    for (int across = -reach; across <= reach; ++across) {
      const ChartStroke at = stroke.moved(along * placer_cell_pixels, across * placer_cell_pixels);
      const int column = placer_cells(at.x - left_);
      const int row = placer_cells(at.y);
      const bool is_inside = column >= 0 && column < columns_ && row >= 0 && row < rows_;
      cells.push_back(is_inside ? static_cast<std::size_t>(1 + row * columns_ + column) : 0);
    }
  }
  return cells;
}

void LabelPlacer::occupy(const ChartStroke& stroke, int cost) {
  for (const std::size_t cell : cells_under(stroke)) costs_[cell] = std::max(costs_[cell], cost);
}

ChartStroke LabelPlacer::place(std::span<const ChartStroke> candidates) {
  ChartStroke best = candidates.front();
  int least = -1;
  for (const ChartStroke& candidate : candidates) {
    int cost = 0;
    for (const std::size_t cell : cells_under(candidate)) cost += costs_[cell];
    if (least < 0 || cost < least) {
      best = candidate;
      least = cost;
    }
    if (least == 0) break;
  }
  occupy(best, cost_of_text);
  return best;
}

}  // namespace pm
