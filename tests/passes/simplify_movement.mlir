// RUN: plait-opt --simplify %s | FileCheck %s

!x = !plait.tensor<[n, 1, 6], f32>

// CHECK-LABEL: @identities_go
// CHECK-NEXT: return %arg0
func.func @identities_go(%x: !x, %fill: !plait.tensor<[], f32>) -> !x {
  %0 = plait.reshape %x <[n, 1, 6]> : (!x) -> !x
  %1 = plait.permute %0 [0, 1, 2] : (!x) -> !x
  %2 = plait.broadcast %1 <[n, 1, 6]> : (!x) -> !x
  %3 = plait.slice %2 {starts = #plait.shape<[0, 0, 0]>, shape = #plait.shape<[n, 1, 6]>, steps = array<i64: 1, 5, 1>} : (!x) -> !x
  %4 = plait.pad %3, %fill {low = #plait.shape<[0, 0, 0]>, high = #plait.shape<[0, 0, 0]>, interior = array<i64: 0, 2, 0>} : (!x, !plait.tensor<[], f32>) -> !x
  %5 = plait.concat %4 {axis = 0} : (!x) -> !x
  %6 = plait.split %5 {axis = 2, sizes = #plait.shape<[6]>} : (!x) -> !x
  %7 = plait.cast %6 <f32> : (!x) -> !x
  %8 = plait.reduce add %7 [1] : (!x) -> !x
  %9 = plait.scan max %8 {axis = 1} : (!x) -> !x
  return %9 : !x
}

// CHECK-LABEL: @reshapes_merge_with_permutes_of_unit_axes
// CHECK-NEXT: %[[R:.*]] = plait.reshape %arg0 <[2*n, 3, 1]>
// CHECK-NEXT: return %[[R]]
func.func @reshapes_merge_with_permutes_of_unit_axes(%x: !x) -> !plait.tensor<[2*n, 3, 1], f32> {
  %0 = plait.permute %x [1, 0, 2] : (!x) -> !plait.tensor<[1, n, 6], f32>
  %1 = plait.reshape %0 <[6*n]> : (!plait.tensor<[1, n, 6], f32>) -> !plait.tensor<[6*n], f32>
  %2 = plait.reshape %1 <[1, 2*n, 3]> : (!plait.tensor<[6*n], f32>) -> !plait.tensor<[1, 2*n, 3], f32>
  %3 = plait.permute %2 [1, 2, 0] : (!plait.tensor<[1, 2*n, 3], f32>) -> !plait.tensor<[2*n, 3, 1], f32>
  return %3 : !plait.tensor<[2*n, 3, 1], f32>
}

// CHECK-LABEL: @a_lone_permute_of_unit_axes_stays
// CHECK-NEXT: plait.permute %arg0 [1, 0, 2]
func.func @a_lone_permute_of_unit_axes_stays(%x: !x) -> !plait.tensor<[1, n, 6], f32> {
  %0 = plait.permute %x [1, 0, 2] : (!x) -> !plait.tensor<[1, n, 6], f32>
  return %0 : !plait.tensor<[1, n, 6], f32>
}

// CHECK-LABEL: @permutes_merge
// CHECK-NEXT: %[[R:.*]] = plait.permute %arg0 [2, 1, 0]
// CHECK-NEXT: return %[[R]]
func.func @permutes_merge(%x: !x) -> !plait.tensor<[6, 1, n], f32> {
  %0 = plait.permute %x [1, 2, 0] : (!x) -> !plait.tensor<[1, 6, n], f32>
  %1 = plait.permute %0 [1, 0, 2] : (!plait.tensor<[1, 6, n], f32>) -> !plait.tensor<[6, 1, n], f32>
  return %1 : !plait.tensor<[6, 1, n], f32>
}

// CHECK-LABEL: @broadcasts_merge
// CHECK-NEXT: %[[R:.*]] = plait.broadcast %arg0 <[n, 5, 6]>
// CHECK-NEXT: return %[[R]]
func.func @broadcasts_merge(%x: !plait.tensor<[n, 1, 1], f32>) -> !plait.tensor<[n, 5, 6], f32> {
  %0 = plait.broadcast %x <[n, 1, 6]> : (!plait.tensor<[n, 1, 1], f32>) -> !x
  %1 = plait.broadcast %0 <[n, 5, 6]> : (!x) -> !plait.tensor<[n, 5, 6], f32>
  return %1 : !plait.tensor<[n, 5, 6], f32>
}

// CHECK-LABEL: @a_broadcast_moves_past_reshapes_and_permutes
// CHECK-NEXT: plait.reshape %arg0 <[n, 1, 1, 6]>
// CHECK-NEXT: plait.permute
// CHECK-NEXT: plait.broadcast {{.*}} <[6, 2, 2, n]>
// CHECK-NEXT: return
func.func @a_broadcast_moves_past_reshapes_and_permutes(%x: !x) -> !plait.tensor<[6, 2, 2, n], f32> {
  %0 = plait.broadcast %x <[n, 4, 6]> : (!x) -> !plait.tensor<[n, 4, 6], f32>
  %1 = plait.reshape %0 <[n, 2, 2, 6]> : (!plait.tensor<[n, 4, 6], f32>) -> !plait.tensor<[n, 2, 2, 6], f32>
  %2 = plait.permute %1 [3, 1, 2, 0] : (!plait.tensor<[n, 2, 2, 6], f32>) -> !plait.tensor<[6, 2, 2, n], f32>
  return %2 : !plait.tensor<[6, 2, 2, n], f32>
}

// CHECK-LABEL: @a_reshape_that_mixes_in_repeats_stays
// CHECK-NEXT: plait.broadcast
// CHECK-NEXT: plait.reshape
func.func @a_reshape_that_mixes_in_repeats_stays(%x: !x) -> !plait.tensor<[n, 6, 4], f32> {
  %0 = plait.broadcast %x <[n, 4, 6]> : (!x) -> !plait.tensor<[n, 4, 6], f32>
  %1 = plait.reshape %0 <[n, 6, 4]> : (!plait.tensor<[n, 4, 6], f32>) -> !plait.tensor<[n, 6, 4], f32>
  return %1 : !plait.tensor<[n, 6, 4], f32>
}

// CHECK-LABEL: @empty_pieces_go
// CHECK-NEXT: plait.concat %arg0, %arg0 {
func.func @empty_pieces_go(%x: !x, %empty: !plait.tensor<[n, 0, 6], f32>) -> !plait.tensor<[n, 2, 6], f32> {
  %0 = plait.concat %x, %empty, %x {axis = 1} : (!x, !plait.tensor<[n, 0, 6], f32>, !x) -> !plait.tensor<[n, 2, 6], f32>
  return %0 : !plait.tensor<[n, 2, 6], f32>
}
