// RUN: plait-opt --simplify-control --pack --hoist-weights %s | FileCheck %s

!state = !plait.tensor<[8, 64], f32>
!weights = !plait.tensor<[64, 64], f32>

// The weights of a loop are packed once, when the model is compiled.
// CHECK-LABEL: @main
// CHECK-NEXT: plait.loop <5> @step(%arg0) {
// CHECK-LABEL: @prepare
// CHECK-NEXT: plait.parameter "w"
// CHECK-LABEL: @step
// CHECK-NEXT: plait.parameter "prepared.0"
// CHECK-NOT: plait.materialize
func.func @main(%x: !state) -> !state {
  %w = plait.parameter "w" <[64, 64]> <f32>
  %y = plait.loop <5> @step(%x) with(%w) {reverse = false} : (!state, !weights) -> !state
  return %y : !state
}
func.func private @step(%x: !state, %w: !weights) -> !state {
  %y = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!state, !weights) -> !state
  return %y : !state
}
