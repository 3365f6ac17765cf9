// RUN: plait-opt --pack --hoist-weights %s | FileCheck %s

!input = !plait.tensor<[n, 40], f32>
!weights = !plait.tensor<[40, 30], f32>
!output = !plait.tensor<[n, 30], f32>

// Weights are stored in padded panels, and the product reads them through views.
// CHECK-LABEL: @main
// CHECK: plait.parameter "prepared.0" <[2, 40, 16]>
// CHECK-NEXT: plait.permute
// CHECK-NEXT: plait.reshape
// CHECK-NEXT: %[[VIEW:.*]] = plait.slice
// CHECK-NEXT: plait.matmul %arg0, %[[VIEW]]
// An operand that changes from run to run is left alone.
// CHECK-NEXT: plait.matmul %arg0, %arg1
// CHECK-LABEL: @prepare
// CHECK: plait.pad
func.func @main(%x: !input, %live: !weights) -> (!output, !output) {
  %w = plait.parameter "w" <[40, 30]> <f32>
  %a = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!input, !weights) -> !output
  %b = plait.matmul %x, %live {dtype = #plait.dtype<f32>} : (!input, !weights) -> !output
  return %a, %b : !output, !output
}
