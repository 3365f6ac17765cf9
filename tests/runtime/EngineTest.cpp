#include "tests/runtime/Fixtures.h"
#include "tests/runtime/Handles.h"

#include <future>
#include <latch>
#include <thread>

namespace plait::runtime {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

void fail(void *) { throw std::runtime_error("broken"); }
void nothing(void *) {}

class AsyncEngine : public testing::Test {
protected:
  /// Pushes a task that lasts until its completion is finished, and takes no thread meanwhile.
  Completion hold(Tensors reads, Tensors writes) {
    auto promise = std::make_shared<std::promise<Completion>>();
    engine.pushAsync([promise](void *, Completion own) { promise->set_value(std::move(own)); },
                     reads, writes);
    return promise->get_future().get();
  }

  /// Returns when every task that can start has had its turn on the one thread.
  void settle() {
    Tensor token(kDType<float>, {0});
    engine.push(nothing, {}, {token}, {.priority = INT64_MIN});
    engine.wait(token);
  }

  auto note(int number) {
    return [this, number](void *) { order.push_back(number); };
  }
  std::string failureOn(const Tensor &tensor) {
    return messageOf([&] { engine.wait(tensor); });
  }
  Tensor part(int begin, int end) { return Tensor::wrap(memory + begin, {end - begin}); }

  std::vector<int> order;
  float memory[8] = {};
  Tensor a = tensorOf<float>({1}), b = tensorOf<float>({2}), c = tensorOf<float>({3});
  Tensor index = tensorOf<int64_t>({1});
  Model model = loadModel(gatherExecutable());
  Engine engine{{.threads = 1}};
};

TEST_F(AsyncEngine, RunsReadersTogether) {
  std::latch both(2);
  Engine wide({.threads = 2});
  for (int i = 0; i < 2; ++i)
    wide.push([&](void *) { both.arrive_and_wait(); }, {a}, {});
  wide.waitAll();
  EXPECT_TRUE(both.try_wait());
}

TEST_F(AsyncEngine, HoldsAWriterBackUntilEveryEarlierReaderIsDone) {
  Completion first = hold({a}, {}), second = hold({a}, {});
  engine.push(note(1), {}, {a});
  engine.push(note(2), {a}, {});
  second.finish();
  settle();
  EXPECT_THAT(order, ElementsAre());
  first.finish();
  engine.wait(a);
  EXPECT_THAT(order, ElementsAre(1, 2));
}

TEST_F(AsyncEngine, OrdersHandlesOverTheSameMemory) {
  Completion writer = hold({}, {part(0, 4)});
  engine.push(note(1), {part(3, 5)}, {});
  engine.push(note(2), {part(4, 8)}, {});
  settle();
  writer.finish();
  engine.waitAll();
  EXPECT_THAT(order, ElementsAre(2, 1));
}

TEST_F(AsyncEngine, TellsEmptyTensorsApart) {
  Tensor first = part(0, 0), second = part(0, 0);
  Completion writer = hold({}, {first});
  engine.push(note(1), {first}, {});
  engine.push(note(2), {second}, {});
  engine.wait(second);
  writer.finish();
  engine.waitAll();
  EXPECT_THAT(order, ElementsAre(2, 1));
}

TEST_F(AsyncEngine, StartsByPriorityAndThenInOrderButNeverBeforeADependency) {
  Completion gate = hold({}, {a});
  engine.push(note(1), {a}, {b}, {.priority = -1});
  engine.push(note(2), {a}, {});
  engine.push(note(3), {a}, {}, {.priority = 5});
  engine.push(note(4), {a}, {});
  engine.push(note(5), {b}, {}, {.priority = 9});
  gate.finish();
  engine.waitAll();
  EXPECT_THAT(order, ElementsAre(3, 2, 4, 1, 5));
}

TEST_F(AsyncEngine, ChainsRunsOfAModelThatTheCallerHasReleased) {
  Completion gate = hold({}, {a});
  engine.push(model, {index, a}, {b});
  engine.push(model, {index, b}, {c});
  model = Model();
  b = index = Tensor();
  gate.finish();
  engine.wait(c);
  EXPECT_THAT(elementsOf<float>(c), ElementsAre(41));
}

TEST_F(AsyncEngine, RefusesAtThePushWhatCouldNeverRun) {
  EXPECT_EQ(messageOf([&] { engine.push(model, {a, a}, {b}); }),
            "input 'indices' must be i64[n], not f32[1]");
  EXPECT_EQ(
      messageOf([&] { engine.push(nothing, {}, {a, Tensor::wrap<const float>(memory, {})}); }),
      "`writes[1]` is read-only");
}

TEST_F(AsyncEngine, FreesATensorOnlyAfterItsLastTask) {
  bool isFreed = false;
  DLManagedTensorVersioned given{{1, 0},
                                 &isFreed,
                                 [](auto *self) { *static_cast<bool *>(self->manager_ctx) = true; },
                                 0,
                                 a.view()};
  Completion reader = hold({Tensor::fromDLPack(&given)}, {});
  EXPECT_FALSE(isFreed);
  reader.finish();
  engine.waitAll();
  EXPECT_TRUE(isFreed);
}

TEST_F(AsyncEngine, PassesAFailureAlongWhatDependsOnItAndNoFurther) {
  Tensor bad = tensorOf<int64_t>({9}), unrelated = part(0, 1);
  engine.push(model, {bad, a}, {b});
  engine.push(note(1), {b}, {c});
  engine.push(note(2), {a}, {unrelated});
  for (int time = 0; time < 2; ++time)
    EXPECT_THAT(failureOn(c), HasSubstr("index 9 is out of range"));
  EXPECT_EQ(failureOn(a), "no error");
  EXPECT_EQ(failureOn(unrelated), "no error");
  EXPECT_THAT(order, ElementsAre(2));
}

TEST_F(AsyncEngine, ReleasesTheDataOfASkippedCallback) {
  auto data = std::make_shared<int>();
  engine.push(fail, {}, {a});
  engine.push([data](void *) {}, {}, {a});
  EXPECT_EQ(failureOn(a), "broken");
  EXPECT_EQ(data.use_count(), 1);
}

TEST_F(AsyncEngine, ReportsTheEarliestFailureToOneWaitForAll) {
  Completion earliest = hold({}, {});
  engine.push(fail, {}, {});
  settle();
  earliest.finish(std::make_exception_ptr(Error(PLAIT_INTERNAL, "first")));
  EXPECT_EQ(messageOf([&] { engine.waitAll(); }), "first");
  EXPECT_EQ(messageOf([&] { engine.waitAll(); }), "no error");
}

TEST_F(AsyncEngine, ClearsAFailureOnRequestOrWhenAModelOverwritesIt) {
  Tensor whole = part(0, 8);
  engine.push(fail, {}, {b, whole});
  engine.clearFailure(b);
  engine.push(model, {index, a}, {part(3, 4)});
  EXPECT_EQ(failureOn(b), "no error");
  EXPECT_EQ(failureOn(part(3, 4)), "no error");
  EXPECT_EQ(failureOn(part(2, 3)), "broken");
  EXPECT_EQ(failureOn(part(4, 5)), "broken");
}

TEST_F(AsyncEngine, KeepsAFailureOnMemoryExactlyWhileSomeHandleIsOverIt) {
  Tensor alias = part(1, 2);
  engine.push(fail, {}, {part(0, 4)});
  EXPECT_EQ(failureOn(alias), "broken");
  EXPECT_EQ(failureOn(part(2, 4)), "no error");
  alias = Tensor();
  EXPECT_EQ(failureOn(part(0, 4)), "no error");
}

TEST_F(AsyncEngine, FailsAnAsynchronousTaskThatThrowsOrIsDropped) {
  engine.pushAsync([](void *, Completion) { fail(nullptr); }, {}, {a});
  hold({}, {b});
  EXPECT_EQ(failureOn(a), "broken");
  EXPECT_EQ(failureOn(b), "a task was never finished");
}

TEST_F(AsyncEngine, RefusesToWaitOrEndInsideItsOwnCallback) {
  engine.push(
      [&](void *) {
        for (plait_status *status :
             {plait_engine_wait(engine.get(), a.get()), plait_engine_wait_all(engine.get()),
              plait_engine_destroy(engine.get())})
          order.push_back(failureOf([&] { check(status); }).code());
      },
      {}, {a});
  engine.waitAll();
  EXPECT_EQ(order, std::vector<int>(3, PLAIT_INVALID_STATE));
}

TEST_F(AsyncEngine, WaitsForWhatCallbacksPush) {
  engine.push(
      [&](void *) {
        std::this_thread::sleep_for(5ms);
        engine.push(fail, {}, {});
      },
      {}, {});
  EXPECT_EQ(messageOf([&] { engine.waitAll(); }), "broken");
}

TEST_F(AsyncEngine, FinishesPendingWorkWhenItIsDestroyed) {
  std::jthread finisher([gate = hold({}, {a})]() mutable {
    std::this_thread::sleep_for(5ms);
    gate.finish();
  });
  engine.push(note(1), {a}, {});
  engine = Engine();
  EXPECT_THAT(order, ElementsAre(1));
}

} // namespace
} // namespace plait::runtime
