// RUN: plait-opt --differentiate --simplify %s | FileCheck %s

!a = !plait.tensor<[n, 2], f32>
!b = !plait.tensor<[n, 3], f32>
!ab = !plait.tensor<[n, 5], f32>

// CHECK-LABEL: @concat_becomes_split
// CHECK-NEXT: %[[G:.*]]:2 = plait.split %arg2
// CHECK-NEXT: return %[[G]]#0, %[[G]]#1
func.func @concat_becomes_split(%a: !a, %b: !b, %g: !ab) -> (!a, !b) {
  %x = plait.watch %a : !a
  %y = plait.watch %b : !b
  %0 = plait.concat %x, %y {axis = 1} : (!a, !b) -> !ab
  %1:2 = plait.gradient %0, %g, %x, %y {count = 1} : (!ab, !ab, !a, !b) -> (!a, !b)
  return %1#0, %1#1 : !a, !b
}

// CHECK-LABEL: @a_square_needs_no_power_or_logarithm
// CHECK-NOT: plait.{{pow|log|select}}
// CHECK: return
func.func @a_square_needs_no_power_or_logarithm(%a: !a, %g: !a) -> !a {
  %two = plait.constant dense<2.0> : tensor<f32>
  %twos = plait.broadcast %two <[n, 2]> : (!plait.tensor<[], f32>) -> !a
  %x = plait.watch %a : !a
  %0 = plait.pow %x, %twos : !a
  %1 = plait.gradient %0, %g, %x {count = 1} : (!a, !a, !a) -> !a
  return %1 : !a
}

!row = !plait.tensor<[n, 8], f32>
!windows = !plait.tensor<[n, 4, 2], f32>

// CHECK-LABEL: @windows_that_tile_are_only_reshaped
// CHECK-NEXT: %[[G:.*]] = plait.reshape %arg1
// CHECK-NEXT: return %[[G]]
func.func @windows_that_tile_are_only_reshaped(%a: !row, %g: !windows) -> !row {
  %x = plait.watch %a : !row
  %0 = plait.unfold %x {axes = array<i64: 1>, window = array<i64: 2>, strides = array<i64: 2>,
                        dilations = array<i64: 1>} : (!row) -> !windows
  %1 = plait.gradient %0, %g, %x {count = 1} : (!windows, !windows, !row) -> !row
  return %1 : !row
}
