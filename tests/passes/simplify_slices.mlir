// RUN: plait-opt --simplify %s | FileCheck %s

!n = !plait.tensor<[n], f32>
!rows = !plait.tensor<[9, 8], f32>
!row = !plait.tensor<[1, 8], f32>

// CHECK-LABEL: @slices_merge
// CHECK-NEXT: plait.slice %arg0 {shape = #plait.shape<[3]>, starts = #plait.shape<[17]>, steps = array<i64: -6>}
// CHECK-NEXT: return
func.func @slices_merge(%x: !plait.tensor<[20], f32>) -> !plait.tensor<[3], f32> {
  %0 = plait.slice %x {starts = #plait.shape<[1]>, shape = #plait.shape<[9]>, steps = array<i64: 2>} : (!plait.tensor<[20], f32>) -> !plait.tensor<[9], f32>
  %1 = plait.slice %0 {starts = #plait.shape<[8]>, shape = #plait.shape<[3]>, steps = array<i64: -3>} : (!plait.tensor<[9], f32>) -> !plait.tensor<[3], f32>
  return %1 : !plait.tensor<[3], f32>
}

// CHECK-LABEL: @only_a_slice_within_one_piece_skips_the_concat
// CHECK-NEXT: plait.concat
// CHECK-NEXT: %[[BOTH:.*]] = plait.slice
// CHECK-NEXT: return %arg1, %[[BOTH]]
func.func @only_a_slice_within_one_piece_skips_the_concat(%a: !plait.tensor<[3], f32>, %b: !n) -> (!n, !n) {
  %0 = plait.concat %a, %b {axis = 0} : (!plait.tensor<[3], f32>, !n) -> !plait.tensor<[n + 3], f32>
  %1 = plait.slice %0 {starts = #plait.shape<[3]>, shape = #plait.shape<[n]>, steps = array<i64: 1>} : (!plait.tensor<[n + 3], f32>) -> !n
  %2 = plait.slice %0 {starts = #plait.shape<[2]>, shape = #plait.shape<[n]>, steps = array<i64: 1>} : (!plait.tensor<[n + 3], f32>) -> !n
  return %1, %2 : !n, !n
}

// CHECK-LABEL: @only_the_last_row_is_computed
// CHECK-NEXT: plait.slice %arg0 {shape = #plait.shape<[1, 2, 4]>, starts = #plait.shape<[8, 0, 0]>
// CHECK-NEXT: plait.reshape
// CHECK-NEXT: plait.norm
// CHECK-NEXT: plait.matmul
// CHECK-NEXT: plait.add {{.*}}, %arg2
// CHECK-NEXT: return
func.func @only_the_last_row_is_computed(%x: !plait.tensor<[9, 2, 4], f32>, %w: !plait.tensor<[8, 8], f32>, %bias: !row) -> !row {
  %0 = plait.reshape %x <[9, 8]> : (!plait.tensor<[9, 2, 4], f32>) -> !rows
  %1 = plait.norm %0 {axes = array<i64: 1>, epsilon = 1.0e-5, centered = true} : (!rows) -> !rows
  %2 = plait.matmul %1, %w {dtype = #plait.dtype<f32>} : (!rows, !plait.tensor<[8, 8], f32>) -> !rows
  %3 = plait.broadcast %bias <[9, 8]> : (!row) -> !rows
  %4 = plait.add %2, %3 : !rows
  %5 = plait.slice %4 {starts = #plait.shape<[8, 0]>, shape = #plait.shape<[1, 8]>, steps = array<i64: 1, 1>} : (!rows) -> !row
  return %5 : !row
}

// CHECK-LABEL: @a_shared_value_is_not_computed_again
// CHECK-NEXT: plait.exp
// CHECK-NEXT: plait.slice
// CHECK-NEXT: return
func.func @a_shared_value_is_not_computed_again(%x: !rows) -> (!rows, !row) {
  %0 = plait.exp %x : !rows
  %1 = plait.slice %0 {starts = #plait.shape<[8, 0]>, shape = #plait.shape<[1, 8]>, steps = array<i64: 1, 1>} : (!rows) -> !row
  return %0, %1 : !rows, !row
}

// CHECK-LABEL: @a_softmax_keeps_its_whole_axis
// CHECK-NEXT: plait.softmax
// CHECK-NEXT: plait.slice
func.func @a_softmax_keeps_its_whole_axis(%x: !rows) -> !row {
  %0 = plait.softmax %x {axis = 0} : (!rows) -> !rows
  %1 = plait.slice %0 {starts = #plait.shape<[8, 0]>, shape = #plait.shape<[1, 8]>, steps = array<i64: 1, 1>} : (!rows) -> !row
  return %1 : !row
}
