// RUN: plait-opt --simplify %s | FileCheck %s

!f = !plait.tensor<[], f32>
!i = !plait.tensor<[], i32>
!b = !plait.tensor<[], bool>

// CHECK-LABEL: @exact_float_identities_go
// CHECK-NEXT: return %arg0
func.func @exact_float_identities_go(%x: !f) -> !f {
  %one = plait.constant dense<1.0> : tensor<f32>
  %zero = plait.constant dense<0.0> : tensor<f32>
  %minus_zero = plait.constant dense<-0.0> : tensor<f32>
  %0 = plait.mul %one, %x : !f
  %1 = plait.div %0, %one : !f
  %2 = plait.add %1, %minus_zero : !f
  %3 = plait.sub %2, %zero : !f
  %4 = plait.pow %3, %one : !f
  %5 = plait.neg %4 : !f
  %6 = plait.neg %5 : !f
  return %6 : !f
}

// CHECK-LABEL: @what_changes_a_zero_or_a_nan_stays
// CHECK: plait.add
// CHECK-NEXT: plait.sub
// CHECK-NEXT: plait.sub
// CHECK-NEXT: plait.mul
// CHECK-NEXT: plait.sub
func.func @what_changes_a_zero_or_a_nan_stays(%x: !f) -> !f {
  %zero = plait.constant dense<0.0> : tensor<f32>
  %minus_zero = plait.constant dense<-0.0> : tensor<f32>
  %0 = plait.add %x, %zero : !f
  %1 = plait.sub %0, %minus_zero : !f
  %2 = plait.sub %zero, %1 : !f
  %3 = plait.mul %2, %zero : !f
  %4 = plait.sub %3, %3 : !f
  return %4 : !f
}

// CHECK-LABEL: @integer_identities_go
// CHECK-NEXT: return %arg0
func.func @integer_identities_go(%x: !i, %y: !i) -> !i {
  %zero = plait.constant dense<0> : tensor<i32>
  %ones = plait.constant dense<-1> : tensor<i32>
  %0 = plait.and %y, %zero : !i
  %1 = plait.add %x, %0 : !i
  %2 = plait.or %ones, %y : !i
  %3 = plait.and %1, %2 : !i
  %4 = plait.or %3, %zero : !i
  return %4 : !i
}

// CHECK-LABEL: @small_powers_are_products
// CHECK-NEXT: %[[X2:.*]] = plait.mul %arg0, %arg0
// CHECK-NEXT: %[[X4:.*]] = plait.mul %[[X2]], %[[X2]]
// CHECK-NEXT: plait.mul %[[X4]], %[[X2]]
func.func @small_powers_are_products(%x: !f) -> !f {
  %two = plait.constant dense<2.0> : tensor<f32>
  %three = plait.constant dense<3.0> : tensor<f32>
  %0 = plait.pow %x, %two : !f
  %1 = plait.pow %0, %three : !f
  return %1 : !f
}

// CHECK-LABEL: @only_exact_inverses_replace_division
// CHECK: %[[EIGHTH:.*]] = plait.constant dense<1.250000e-01>
// CHECK-NEXT: plait.mul %arg0, %[[EIGHTH]]
// CHECK-NEXT: plait.div
// CHECK-NEXT: plait.div
func.func @only_exact_inverses_replace_division(%x: !f) -> !f {
  %eight = plait.constant dense<8.0> : tensor<f32>
  %three = plait.constant dense<3.0> : tensor<f32>
  %tiny = plait.constant dense<0x00000001> : tensor<f32>
  %0 = plait.div %x, %eight : !f
  %1 = plait.div %0, %three : !f
  %2 = plait.div %1, %tiny : !f
  return %2 : !f
}

// CHECK-LABEL: @a_constant_condition_selects
// CHECK-NEXT: return %arg1
func.func @a_constant_condition_selects(%x: !f, %y: !f) -> !f {
  %no = plait.constant dense<false> : tensor<i1>
  %0 = plait.select %no, %x, %y : (!b, !f, !f) -> !f
  return %0 : !f
}

// CHECK-LABEL: @lossless_casts_go
// CHECK-NEXT: plait.cast %arg0 <f32>
// CHECK-NEXT: return
func.func @lossless_casts_go(%x: !b) -> !f {
  %0 = plait.cast %x <i32> : (!b) -> !i
  %1 = plait.cast %0 <f64> : (!i) -> !plait.tensor<[], f64>
  %2 = plait.cast %1 <f32> : (!plait.tensor<[], f64>) -> !f
  return %2 : !f
}

// CHECK-LABEL: @casts_that_round_or_saturate_stay
// CHECK-COUNT-4: plait.cast
func.func @casts_that_round_or_saturate_stay(%x: !i) -> (!i, !plait.tensor<[], i8>) {
  %0 = plait.cast %x <f32> : (!i) -> !f
  %1 = plait.cast %0 <i32> : (!f) -> !i
  %2 = plait.cast %x <f64> : (!i) -> !plait.tensor<[], f64>
  %3 = plait.cast %2 <i8> : (!plait.tensor<[], f64>) -> !plait.tensor<[], i8>
  return %1, %3 : !i, !plait.tensor<[], i8>
}

!full = !plait.tensor<[n, 12, n], f32>

// CHECK-LABEL: @broadcasts_come_after_the_arithmetic
// CHECK: plait.exp %arg0 : !plait.tensor<[n, 1, 1], f32>
// CHECK: %[[SUM:.*]] = plait.add {{.*}} : !plait.tensor<[n, 1, n], f32>
// CHECK-NEXT: plait.broadcast %[[SUM]] <[n, 12, n]>
// CHECK-NEXT: return
func.func @broadcasts_come_after_the_arithmetic(%a: !plait.tensor<[n, 1, 1], f32>, %b: !plait.tensor<[1, 1, n], f32>) -> !full {
  %0 = plait.broadcast %a <[n, 12, n]> : (!plait.tensor<[n, 1, 1], f32>) -> !full
  %1 = plait.broadcast %b <[n, 12, n]> : (!plait.tensor<[1, 1, n], f32>) -> !full
  %2 = plait.exp %0 : !full
  %3 = plait.add %2, %1 : !full
  return %3 : !full
}

// CHECK-LABEL: @a_materialized_broadcast_stays_whole
// CHECK-NEXT: plait.broadcast
// CHECK-NEXT: plait.materialize
func.func @a_materialized_broadcast_stays_whole(%a: !plait.tensor<[n, 1, 1], f32>) -> !full {
  %0 = plait.broadcast %a <[n, 12, n]> : (!plait.tensor<[n, 1, 1], f32>) -> !full
  %1 = plait.materialize %0 : !full
  return %1 : !full
}
