// Finds places for a chart's labels, where they cover as little as possible of what is drawn.
#pragma once

#include <span>
#include <vector>

namespace pm {

// A straight stroke with a thickness, in pixels: a line, a line of text, or at no length a dot.
struct ChartStroke {
  double x = 0;
  double y = 0;
  double length = 0;
  // In radians, clockwise from the x axis.
  double angle = 0;
  double radius = 0;

  // The same stroke, moved along its direction and at a right angle to it.
  [[nodiscard]] ChartStroke moved(double along, double across) const;
};

class LabelPlacer {
 public:
  // Labels stay within these pixels.
  LabelPlacer(double left, double right, double bottom);

  // `cost` says how bad it is to cover the stroke.
  void occupy(const ChartStroke& stroke, int cost);
  // Occupies and returns the first of the candidates that costs least. There must be one.
  ChartStroke place(std::span<const ChartStroke> candidates);

  static constexpr int cost_of_line = 1;
  static constexpr int cost_of_text = 100;

 private:
  // Indices into `costs_`. Index 0 stands for all that is outside.
  [[nodiscard]] std::vector<std::size_t> cells_under(const ChartStroke& stroke) const;

  double left_;
  int columns_;
  int rows_;
  std::vector<int> costs_;
};

}  // namespace pm
