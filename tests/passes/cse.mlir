// RUN: plait-opt --cse %s | FileCheck %s

!f = !plait.tensor<[], f32>

// CHECK-LABEL: @equal_chains_merge
// CHECK-NEXT: plait.exp
// CHECK-NEXT: %[[R:.*]] = plait.neg
// CHECK-NEXT: return %[[R]], %[[R]]
func.func @equal_chains_merge(%x: !f) -> (!f, !f) {
  %0 = plait.exp %x : !f
  %1 = plait.exp %x : !f
  %2 = plait.neg %0 : !f
  %3 = plait.neg %1 : !f
  return %2, %3 : !f, !f
}

// CHECK-LABEL: @only_commutative_operands_may_swap
// CHECK-NEXT: %[[SUM:.*]] = plait.add
// CHECK-NEXT: %[[A:.*]] = plait.sub
// CHECK-NEXT: %[[B:.*]] = plait.sub
// CHECK-NEXT: return %[[SUM]], %[[SUM]], %[[A]], %[[B]]
func.func @only_commutative_operands_may_swap(%x: !f, %y: !f) -> (!f, !f, !f, !f) {
  %0 = plait.add %x, %y : !f
  %1 = plait.add %y, %x : !f
  %2 = plait.sub %x, %y : !f
  %3 = plait.sub %y, %x : !f
  return %0, %1, %2, %3 : !f, !f, !f, !f
}

// CHECK-LABEL: @literals_are_compared_by_their_bits
// CHECK-NEXT: %[[ZERO:.*]] = plait.constant dense<0.0
// CHECK-NEXT: %[[MINUS:.*]] = plait.constant dense<-0.0
// CHECK-NEXT: %[[NAN:.*]] = plait.constant dense<0x7FC00000>
// CHECK-NEXT: return %[[ZERO]], %[[MINUS]], %[[NAN]], %[[NAN]]
func.func @literals_are_compared_by_their_bits() -> (!f, !f, !f, !f) {
  %0 = plait.constant dense<0.0> : tensor<f32>
  %1 = plait.constant dense<-0.0> : tensor<f32>
  %2 = plait.constant dense<0x7FC00000> : tensor<f32>
  %3 = plait.constant dense<0x7FC00000> : tensor<f32>
  return %0, %1, %2, %3 : !f, !f, !f, !f
}

// CHECK-LABEL: @a_repeated_requirement_goes
// CHECK-NEXT: plait.require <n - 1>
// CHECK-NEXT: plait.require <n - 2>
// CHECK-NEXT: return
func.func @a_repeated_requirement_goes(%x: !plait.tensor<[n], f32>) {
  plait.require <n - 1> "too short"
  plait.require <n - 2> "too short"
  plait.require <n - 1> "too short"
  return
}

// CHECK-LABEL: @dead_chains_go
// CHECK-NEXT: return
func.func @dead_chains_go(%x: !f) {
  %0 = plait.exp %x : !f
  %1 = plait.exp %0 : !f
  %2 = plait.exp %1 : !f
  return
}
