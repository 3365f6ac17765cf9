// RUN: plait-opt --fuse --in-place --plan-memory %s | FileCheck %s

!square = !plait.tensor<[64, 64], f32>
!index = !plait.tensor<[], i64>
!row = !plait.tensor<[64], f32>

// The update waits for the other reader of the old value.
// CHECK-LABEL: @waits
// CHECK: plait.matmul %arg2, %arg3
// CHECK: plait.overwrites = array<i64: 1>
// CHECK: plait.sub
// CHECK-NOT: plait.kernel
func.func @waits(%w: !square {plait.tied = 0}, %x: !square) -> (!square, !square) {
  %gradient = plait.matmul %x, %x {dtype = #plait.dtype<f32>} : (!square, !square) -> !square
  %next = plait.sub %w, %gradient : !square
  %back = plait.matmul %x, %w {dtype = #plait.dtype<f32>} : (!square, !square) -> !square
  return %next, %back : !square, !square
}

// CHECK-LABEL: @copies
// CHECK-NOT: plait.overwrites
// CHECK: plait.add
// CHECK-NOT: plait.overwrites
// CHECK: plait.materialize
func.func @copies(%w: !square {plait.tied = 0}) -> !square {
  %turned = plait.permute %w [1, 0] : (!square) -> !square
  %next = plait.add %w, %turned : !square
  return %next : !square
}

// A tie reaches through a loop to a scatter, so no step copies the table.
// CHECK-LABEL: @fills
// CHECK-SAME: plait.arena = #plait.expr<0>
// CHECK-NEXT: plait.loop
// CHECK-SAME: plait.spares = #plait.shape<[-1]>
// CHECK-NEXT: return
// CHECK: @put(
// CHECK-NEXT: plait.overwrites = array<i64: 0>
func.func @fills(%table: !square {plait.tied = 0}, %row: !row, %i: !index) -> !square {
  %last = plait.loop <9> @put(%table) with(%row, %i) {reverse = false}
      : (!square, !row, !index) -> !square
  return %last : !square
}
func.func private @put(%table: !square, %row: !row, %i: !index) -> !square {
  %next = plait.scatter add %table, %row, %i {axis = 0} : (!square, !row, !index) -> !square
  return %next : !square
}
