// RUN: plait-opt --simplify-control --split-input-file %s | FileCheck %s

!flag = !plait.tensor<[], bool>
!vector = !plait.tensor<[4], f32>

// A decided branch is inlined, and its functions go.
// CHECK-LABEL: @decided
// CHECK-NEXT: plait.cos %arg0
// CHECK-NEXT: return
// CHECK-NOT: private
func.func @decided(%x: !vector) -> !vector {
  %no = plait.constant dense<false> : tensor<i1>
  %y = plait.if %no then @sine else @cosine(%x) : (!flag, !vector) -> !vector
  return %y : !vector
}
func.func private @sine(%x: !vector) -> !vector {
  %y = plait.sin %x : !vector
  return %y : !vector
}
func.func private @cosine(%x: !vector) -> !vector {
  %y = plait.cos %x : !vector
  return %y : !vector
}

// -----

!vector = !plait.tensor<[4], f32>

// Weights move into a body, and two loops that shared it each get their own.
// CHECK-LABEL: @weights
// CHECK-NEXT: plait.loop <3> @step_0(%arg0) {
// CHECK-NEXT: plait.loop <3> @step(%0) {
// CHECK: @step(
// CHECK-NEXT: plait.parameter "b"
// CHECK: @step_0(
// CHECK-NEXT: plait.parameter "a"
func.func @weights(%x: !vector) -> !vector {
  %a = plait.parameter "a" <[4]> <f32>
  %b = plait.parameter "b" <[4]> <f32>
  %y = plait.loop <3> @step(%x) with(%a) {reverse = false} : (!vector, !vector) -> !vector
  %z = plait.loop <3> @step(%y) with(%b) {reverse = false} : (!vector, !vector) -> !vector
  return %z : !vector
}
func.func private @step(%x: !vector, %w: !vector) -> !vector {
  %y = plait.mul %x, %w : !vector
  return %y : !vector
}

// -----

!vector = !plait.tensor<[4], f32>
!stack = !plait.tensor<[3, 4], f32>

// %b is kept for the sake of %a, %c becomes an invariant, and the rest is unread.
// CHECK-LABEL: @unread
// CHECK-NEXT: %0:2 = plait.loop <3> @step(%arg0, %arg1) with(%arg2) {
// CHECK-NEXT: return %0#0, %arg2
// CHECK: @step(
// CHECK-NEXT: plait.add %arg0, %arg1
// CHECK-NEXT: plait.mul %arg1, %arg2
// CHECK-NEXT: return %0, %1 :
func.func @unread(%a: !vector, %b: !vector, %c: !vector, %d: !vector, %xs: !stack)
    -> (!vector, !vector) {
  %r:5 = plait.loop <3> @step(%a, %b, %c, %d) over(%xs) {reverse = false}
      : (!vector, !vector, !vector, !vector, !stack) -> (!vector, !vector, !vector, !vector, !stack)
  return %r#0, %r#2 : !vector, !vector
}
func.func private @step(%a: !vector, %b: !vector, %c: !vector, %d: !vector, %x: !vector)
    -> (!vector, !vector, !vector, !vector, !vector) {
  %0 = plait.add %a, %b : !vector
  %1 = plait.mul %b, %c : !vector
  %2 = plait.sub %d, %x : !vector
  return %0, %1, %c, %2, %2 : !vector, !vector, !vector, !vector, !vector
}
