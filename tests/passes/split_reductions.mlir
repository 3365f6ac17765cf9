// RUN: plait-opt --split-reductions %s | FileCheck %s

// CHECK-LABEL: @total
// CHECK: plait.cast {{.*}} <f32>
// CHECK: plait.reduce add {{.*}} [1] : (!plait.tensor<[256, 4096], f32>)
// CHECK: plait.reduce add {{.*}} [0] : (!plait.tensor<[256, 1], f32>)
func.func @total(%x: !plait.tensor<[1048576], f16>) -> !plait.tensor<[1], f16> {
  %sum = plait.reduce add %x [0] : (!plait.tensor<[1048576], f16>) -> !plait.tensor<[1], f16>
  return %sum : !plait.tensor<[1], f16>
}

// CHECK-LABEL: @many_rows
// CHECK-COUNT-1: plait.reduce
// CHECK-NOT: plait.reduce
func.func @many_rows(%x: !plait.tensor<[128, 768], f32>) -> !plait.tensor<[128, 1], f32> {
  %sum = plait.reduce add %x [1] : (!plait.tensor<[128, 768], f32>) -> !plait.tensor<[128, 1], f32>
  return %sum : !plait.tensor<[128, 1], f32>
}
