#include "ir/RegisterTile.h"

#include <algorithm>
#include <cmath>

namespace plait {

RegisterTile RegisterTile::choose(const Target &target, const Expr &rows, const Expr &columns) {
  constexpr int kMostRows = 8;     // Each row may need a general register for its address.
  constexpr double kLatency = 4;   // Of a multiply-add. A core starts two, and two loads, a cycle.
  constexpr double kMargin = 0.97; // What a less square tile must gain to be worth its traffic.
  auto height = static_cast<double>(std::max<int64_t>(rows.constant().value_or(1024), 1));
  auto width = static_cast<double>(std::max<int64_t>(columns.estimate(), 1));

  int squarest = target.vectorRegisters / 8;
  RegisterTile best{};
  double fewest = INFINITY;
  for (int vectors : {squarest, 3, 2, 1}) {
    // A row of the panel and one broadcast element need registers too.
    int tallest = std::min((target.vectorRegisters - vectors - 1) / vectors, kMostRows);
    RegisterTile tile{tallest, vectors, target.vectorBytes / 4};
    double tiles = std::ceil(height / tile.rows), average = height / tiles;
    double step =
        std::max({average * vectors / 2, (average + vectors) / 2, std::min(kLatency, height)});
    double cycles = step * tiles * std::ceil(width / tile.columns());
    if (cycles < fewest * kMargin && (best.rows == 0 || height > 2 || width <= tile.columns())) {
      best = tile;
      fewest = cycles;
    }
  }
  return best;
}

} // namespace plait
