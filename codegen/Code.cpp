#include "codegen/Code.h"

#include "support/Target.h"

#include "llvm/Support/SaveAndRestore.h"

namespace plait {
namespace {

llvm::AllocaInst *allocate(llvm::IRBuilderBase &builder, llvm::Type *type) {
  llvm::BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

} // namespace

Slot::Slot(Val initial)
    : first(initial), address(allocate(initial.builder(), initial.ir()->getType())) {
  set(initial);
}

Val Slot::get() const {
  return first.with(first.builder().CreateLoad(address->getAllocatedType(), address));
}

void Slot::set(Val value) const {
  first.builder().CreateStore(splat(value.like(first), first.lanes()).ir(), address);
}

Code::Code(llvm::Function *function, DType indexType)
    : ir(llvm::BasicBlock::Create(function->getContext(), "", function)), indexType(indexType) {}

llvm::BasicBlock *Code::newBlock() {
  return llvm::BasicBlock::Create(ir.getContext(), "", ir.GetInsertBlock()->getParent());
}

//===--- Indices ---===//

Expr Code::variable(const Expr &extent) {
  return Expr::variable("v" + std::to_string(++lastId), extent);
}

void Code::bind(const Expr &leaf, Val value) {
  const Atom &atom = *leaf.asAtom();
  (atom.kind == Atom::Kind::Symbol ? symbols : variables)[atom.name] = convert(value, indexType);
}

Expr Code::name(Val value, const Expr &extent) {
  if (extent == 1)
    return 0;
  Expr leaf = variable(extent);
  bind(leaf, value);
  return leaf;
}

void Code::define(const Expr &variable, const Expr &value) {
  if (variable.constant())
    return;
  Definition definition{value, currentScope()};
  auto [entry, isNew] = definitions.try_emplace(variable.asAtom()->name, definition);
  assert((isNew || !isOpen(entry->second.scope)) && "what was computed from it would go stale");
  entry->second = definition;
}

Expr Code::resolve(const Expr &expr) const {
  return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    auto found = definitions.find(atom.name);
    if (atom.kind == Atom::Kind::Symbol || found == definitions.end() ||
        !isOpen(found->second.scope))
      return std::nullopt;
    return resolve(found->second.value);
  });
}

Val Code::index(const Expr &expr) { return emit(resolve(expr)); }

Val Code::emit(const Expr &resolved) {
  // Scalars are summed apart from vectors, and older variables first, which LLVM can then hoist.
  llvm::SmallVector<std::pair<int, Val>> terms;
  for (const Term &term : resolved.terms()) {
    Val value = constant(indexType, term.coefficient);
    for (const AtomRef &atom : term.factors)
      value = emit(*atom) * value;
    int age = 0;
    Expr({term}, 0).forEachAtom([&](const AtomRef &atom) {
      if (atom->kind == Atom::Kind::Variable)
        age = std::max(age, std::stoi(atom->name.substr(1)));
    });
    terms.emplace_back(value.isVector() ? INT_MAX : age, value);
  }
  llvm::stable_sort(terms, llvm::less_first());
  Val sum = constant(indexType, 0);
  for (const auto &term : terms)
    sum = sum + term.second;
  return sum + resolved.constantTerm();
}

Val Code::emit(const Atom &atom) {
  if (atom.isLeaf()) {
    Val value = (atom.kind == Atom::Kind::Symbol ? symbols : variables).lookup(atom.name);
    assert(value.ir() && "a symbol or variable has no value");
    return value;
  }
  Val a = emit(atom.lhs), b = emit(atom.rhs);
  if (atom.kind != Atom::Kind::FloorDiv)
    return atom.kind == Atom::Kind::Min ? min(a, b) : max(a, b);
  if (auto divisor = atom.rhs.constant(); divisor && llvm::isPowerOf2_64(*divisor))
    return a >> llvm::Log2_64(*divisor);
  DType natural = indexType == DType::I64 ? DType::U64 : DType::U32;
  auto divide = [&](Val x) {
    return convert(convert(x, natural) / convert(max(b, 1), natural), indexType);
  };
  if (provablyAtMost(0, atom.lhs))
    return divide(a);
  Val sign = a >> (8 * bytesOf(indexType) - 1); // floor(a / b) is ~(~a / b) below zero.
  return divide(a ^ sign) ^ sign;
}

bool Code::varies(const Expr &resolved) const {
  bool found = false;
  resolved.forEachAtom([&](const AtomRef &atom) {
    found |= atom->kind == Atom::Kind::Variable && variables.lookup(atom->name).isVector();
  });
  return found;
}

Val Code::holds(const Expr &expr) {
  Expr resolved = resolve(expr);
  if (bool always = provablyAtMost(0, resolved); always || provablyLess(resolved, 0))
    return constant(DType::Bool, always);
  // Dividing keeps the sign, and drops the lane if the boundary falls between two vectors.
  if (Expr coarse = floorDiv(resolved, active.count); varies(resolved) && !varies(coarse))
    resolved = coarse;
  std::optional<Val> known = knownInEachLane(resolved);
  return known ? *known : emit(resolved) >= 0;
}

/// Lanes that take turns among the pieces of a concat, as after a shuffle, get a constant mask.
std::optional<Val> Code::knownInEachLane(const Expr &resolved) {
  if (active.count == 1 || resolved.strideOf(active.lane))
    return std::nullopt;
  llvm::SmallVector<llvm::Constant *> answers;
  for (int lane = 0; lane < active.count; ++lane) {
    Expr value = resolved.substitute(active.lane, lane);
    bool always = provablyAtMost(0, value);
    if (!always && !provablyLess(value, 0))
      return std::nullopt;
    answers.push_back(ir.getInt1(always));
  }
  return Val(ir, llvm::ConstantVector::get(answers), DType::Bool);
}

//===--- Control flow ---===//

void Code::scope(Body body) {
  scopes.push_back(++lastId);
  body();
  scopes.pop_back();
}

void Code::loopWhile(Producer condition, Body body) {
  llvm::BasicBlock *head = newBlock(), *inside = newBlock(), *after = newBlock();
  ir.CreateBr(head);
  ir.SetInsertPoint(head);
  scope([&] {
    ir.CreateCondBr(condition().ir(), inside, after);
    ir.SetInsertPoint(inside);
    body();
  });
  ir.CreateBr(head);
  ir.SetInsertPoint(after);
}

void Code::loop(const Expr &begin, const Expr &end, const Expr &extent, LoopBody body) {
  if (auto trips = (end - begin).constant(); trips && *trips <= 1) {
    if (*trips == 1)
      scope([&] { body(begin); });
    return;
  }
  Slot counter(index(begin));
  Val last = index(end);
  loopWhile([&] { return counter.get() < last; },
            [&] {
              Val i = counter.get();
              body(name(i, extent));
              counter.set(i.with(ir.CreateNSWAdd(i.ir(), Val(1).like(i).ir())));
            });
}

void Code::unrolled(int64_t count, LoopBody body) {
  for (int64_t i = 0; i < count; ++i)
    scope([&] { body(i); });
}

void Code::interleaved(int64_t count, LoopBody body) {
  llvm::BasicBlock *block = ir.GetInsertBlock();
  std::vector<std::pair<size_t, llvm::Instruction *>> turns;
  unrolled(count, [&](const Expr &iteration) {
    llvm::Instruction *last = block->empty() ? nullptr : &block->back();
    body(iteration);
    size_t turn = 0;
    for (auto next = last ? ++last->getIterator() : block->begin(); next != block->end(); ++next)
      turns.emplace_back(turn++, &*next);
  });
  if (ir.GetInsertBlock() != block)
    return;
  llvm::stable_sort(turns, llvm::less_first());
  for (auto [turn, instruction] : turns)
    instruction->moveBefore(*block, block->end());
}

void Code::when(Val condition, Body body, Body otherwise) {
  // Even a constant condition may be another constant in the next of four unrolled iterations.
  llvm::SaveAndRestore step(active.step, Expr(0));
  auto branch = [&](Val taken, Body onTrue, Body onFalse) {
    if (auto *known = llvm::dyn_cast<llvm::ConstantInt>(taken.ir())) {
      if (Body chosen = known->isOne() ? onTrue : onFalse)
        scope(chosen);
      return;
    }
    llvm::BasicBlock *arms[] = {newBlock(), newBlock()}, *after = newBlock();
    ir.CreateCondBr(taken.ir(), arms[0], arms[1]);
    for (auto [block, arm] : {std::pair(arms[0], onTrue), std::pair(arms[1], onFalse)}) {
      ir.SetInsertPoint(block);
      if (arm)
        scope(arm);
      ir.CreateBr(after);
    }
    ir.SetInsertPoint(after);
  };
  if (!condition.isVector()) {
    branch(condition, body, otherwise);
    return;
  }
  for (auto [lanes, arm] : {std::pair(condition, body), std::pair(~condition, otherwise)})
    if (arm) {
      llvm::SaveAndRestore mask(active.mask, onlyActive(lanes, false));
      branch(any(active.mask), arm, {});
    }
}

Val Code::choose(Val condition, Producer onTrue, Producer onFalse) {
  // The arms decide the type of the result, so it is stored once both have been emitted.
  struct Arm {
    Val value;
    llvm::BasicBlock *end = nullptr;
  } arms[2];
  auto emitArm = [&](Arm &arm, Producer producer) {
    arm.value = producer();
    arm.end = ir.GetInsertBlock();
  };
  when(condition, [&] { emitArm(arms[0], onTrue); }, [&] { emitArm(arms[1], onFalse); });
  if (!arms[0].end || !arms[1].end)
    return arms[0].end ? arms[0].value : arms[1].value;

  int lanes = std::max(arms[0].value.lanes(), arms[1].value.lanes());
  llvm::Type *type = registerType(ir.getContext(), arms[0].value.dtype(), lanes);
  llvm::AllocaInst *slots[2] = {allocate(ir, type), nullptr};
  slots[1] = condition.isVector() ? allocate(ir, type) : slots[0];
  for (auto [arm, slot] : llvm::zip(arms, slots)) {
    llvm::IRBuilderBase::InsertPointGuard guard(ir);
    if (llvm::Instruction *branch = arm.end->getTerminator())
      ir.SetInsertPoint(branch);
    ir.CreateStore(splat(arm.value, lanes).ir(), slot);
  }
  auto result = [&](int arm) { return arms[0].value.with(ir.CreateLoad(type, slots[arm])); };
  return condition.isVector() ? select(condition, result(0), result(1)) : result(0);
}

//===--- Lanes ---===//

void Code::onLanes(const Expr &start, const Expr &count, int lanes, LoopBody body) {
  llvm::SaveAndRestore restore(active, {0, static_cast<int>(count.constant().value_or(lanes)), {}});
  if (active.count > 1) {
    Val steps(ir, ir.CreateStepVector(registerType(ir.getContext(), indexType, active.count)),
              indexType);
    active.lane = name(steps, active.count);
    if (!count.constant())
      active.mask = convert(steps, DType::I32) < convert(index(count), DType::I32);
  }
  scope([&] { body(start + active.lane); });
}

void Code::onVector(const Expr &vector, const Expr &extent, int lanes, LoopBody body) {
  Expr whole = floorDiv(extent, lanes), rest = mod(extent, lanes);
  auto full = [&] { onLanes(vector * lanes, lanes, lanes, body); };
  auto partial = [&] { onLanes(whole * lanes, rest, lanes, body); };
  if (rest == 0)
    full();
  else
    when(holds(whole - 1 - vector), full, partial);
}

void Code::forLanes(const Expr &extent, int lanes, LoopBody body) {
  Expr whole = floorDiv(extent, lanes), rest = mod(extent, lanes);
  loop(whole, [&](const Expr &vector) { onLanes(vector * lanes, lanes, lanes, body); });
  when(holds(rest - 1), [&] { onLanes(whole * lanes, rest, lanes, body); });
}

void Code::loopTransposing(const Expr &begin, const Expr &end, const Expr &extent, LoopBody body) {
  Expr blocks = floorDiv(end - begin, 4);
  loop(blocks, [&](const Expr &block) {
    unrolled(4, [&](const Expr &step) {
      llvm::SaveAndRestore restore(active.step, name(index(step), 4));
      body(begin + 4 * block + active.step);
    });
  });
  loop(begin + 4 * blocks, end, extent, body);
}

Val Code::onlyActive(Val value, Val fill) {
  return active.mask.ir() ? select(active.mask, value, fill) : splat(value, active.count);
}

Buffer Code::local(DType dtype, int64_t count) {
  llvm::AllocaInst *memory =
      allocate(ir, llvm::ArrayType::get(ir.getInt8Ty(), count * bytesOf(dtype)));
  memory->setAlignment(llvm::Align(kCacheLine));
  return {memory, dtype, kCacheLine};
}

} // namespace plait
