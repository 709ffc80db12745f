#include "gpu/nvidia_smi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "process/process.hpp"
#include "process/process_tree.hpp"

namespace proctor {
namespace {

constexpr const char* k_tool = "nvidia-smi";

Result<Captured> query(const std::string& what, int abort_fd, const std::string& only_uuid = "") {
  Command command{{k_tool, what, "--format=csv,noheader,nounits"}};
  if (!only_uuid.empty()) {
    command.words.push_back("--id=" + only_uuid);
  }
  return capture(command, k_query_timeout, abort_fd);
}

// The fields that this machine's driver has not refused. One unknown field makes a whole query fail.
class KnownFields {
 public:
  std::vector<std::string> get() {
    const std::lock_guard lock(m_mutex);
    return m_fields;
  }

  // Returns true if the answer refuses one of the fields, so that it is worth asking without it.
  bool drop_refused(const Captured& answer, std::vector<std::string> asked) {
    constexpr int k_invalid_argument = 2;
    const std::string text = answer.out + answer.err;
    const auto optional = asked.begin() + k_basic_gpu_fields;
    if (optional == asked.end() || !answer.status ||
        !(answer.status->is(k_invalid_argument) || contains(text, "not a valid field"))) {
      return false;
    }
    const auto named = std::find_if(
        optional, asked.end(), [&](const std::string& field) { return contains(text, '"' + field + '"'); });
    asked.erase(named == asked.end() ? optional : named, named == asked.end() ? named : named + 1);
    const std::lock_guard lock(m_mutex);
    m_fields = std::move(asked);
    return true;
  }

 private:
  std::mutex m_mutex;
  std::vector<std::string> m_fields = gpu_fields();
};

// If one of several GPUs has fallen off the bus, nvidia-smi says so among the others' rows. Its exit status
// may still be 0.
GpuSample read_answer(const Captured& answer, const std::vector<std::string>& fields) {
  if (!answer.status) {
    return {.answer = GpuSample::Answer::timed_out,
            .error = fmt::format("nvidia-smi did not answer within {}; the driver may be stuck",
                                 format_duration(k_query_timeout))};
  }
  GpuSample sample{.gpus = parse_status_rows(answer.out, fields),
                   .lost = parse_lost_lines(answer.out + "\n" + answer.err)};
  if (answer.succeeded()) {
    sample.error = sample.lost.empty() ? "" : "nvidia-smi says: " + sample.lost;
    return sample;
  }
  std::vector<std::string> words;
  const std::string text = answer.out + "\n" + answer.err;
  for (const std::string_view line : lines(text)) {
    if (!trim(line).empty() && parse_status_rows(line, fields).empty()) {
      words.emplace_back(trim(line));
    }
  }
  sample.error = fmt::format("nvidia-smi failed with {}{}{}", to_string(*answer.status),
                             words.empty() ? "" : ": ", abridged(join(words, " "), 300));
  if (sample.gpus.empty() && sample.lost.empty()) {
    sample.answer = GpuSample::Answer::failed;
  }
  return sample;
}

GpuSample query_statuses(int abort_fd, const std::string& only_uuid = "") {
  static KnownFields known;
  while (true) {
    const auto fields = known.get();
    const auto answer = query("--query-gpu=" + join(fields, ","), abort_fd, only_uuid);
    if (!answer) {
      return {.answer = GpuSample::Answer::no_tool, .error = answer.error().message};
    }
    if (!known.drop_refused(*answer, fields)) {
      return read_answer(*answer, fields);
    }
  }
}

// Without an answer about each GPU, it stays unknown which of them are lost.
void query_one_by_one(GpuSample& sample, const std::vector<std::string>& uuids, int abort_fd) {
  for (const std::string& uuid : uuids) {
    const GpuSample single = query_statuses(abort_fd, uuid);
    if (const GpuStatus* status = single.find(uuid)) {
      sample.gpus.push_back(*status);
    } else if (!single.has_answer() && single.answer != GpuSample::Answer::failed) {
      sample.answer = single.answer;
      return;
    }
  }
}

std::vector<GpuUser> query_users(int abort_fd) {
  const auto answer = query(std::string("--query-compute-apps=") + k_user_fields, abort_fd);
  auto users = parse_user_rows(answer && answer->status ? answer->out : "");
  for (GpuUser& user : users) {
    user.lineage = lineage_of(user.pid);
  }
  return users;
}

// A GPU that is named twice would be handed to two tests at once.
void add_once(Gpu gpu, std::vector<Gpu>& gpus) {
  if (std::ranges::none_of(
          gpus, [&](const Gpu& other) { return other.index == gpu.index || other.token == gpu.token; })) {
    gpus.push_back(std::move(gpu));
  }
}

const Gpu* gpu_named_by(const std::vector<Gpu>& all, std::string_view token) {
  // A MIG instance's id does not say which GPU it is part of, so they must all be of one model.
  const bool is_slice = token.starts_with("MIG-");
  const auto is_named = [&](const Gpu& gpu) {
    return is_slice ? gpu.name == all.front().name
                    : parse_integer(token) == gpu.index ||
                          (token.starts_with("GPU-") && gpu.uuid.starts_with(token));
  };
  const auto count = static_cast<size_t>(std::ranges::count_if(all, is_named));
  return count > 0 && count == (is_slice ? all.size() : 1) ? &*std::ranges::find_if(all, is_named) : nullptr;
}

}  // namespace

GpuSample sample_gpus(const std::vector<std::string>& uuids, int abort_fd) {
  const Seconds started = steady_now();
  // With both policies, a machine that can start no thread makes the calls one after the other.
  const auto policy =
      find_program({{k_tool}}) ? std::launch::async | std::launch::deferred : std::launch::deferred;
  auto users = std::async(policy, query_users, abort_fd);
  GpuSample sample = query_statuses(abort_fd);
  if (sample.has_answer() && sample.gpus.empty() && !sample.lost.empty()) {
    query_one_by_one(sample, uuids, abort_fd);
  }
  sample.users = users.get();
  sample.started = started;
  sample.finished = steady_now();
  return sample;
}

std::vector<Gpu> visible_gpus(const std::vector<Gpu>& all, std::string_view visible,
                              Diagnostics& diagnostics) {
  std::vector<Gpu> gpus;
  for (std::string_view token : split(visible, ',')) {
    token = trim(token);
    const Gpu* named = gpu_named_by(all, token);
    if (named == nullptr || gpus.size() == k_max_gpus) {
      if (!all.empty() && !token.empty() && token != "-1") {
        diagnostics.warning(
            {}, fmt::format("CUDA_VISIBLE_DEVICES: '{}' names no GPU of this machine; as in CUDA, it "
                            "and those after it are left out",
                            token));
      }
      break;
    }
    Gpu gpu = *named;
    gpu.token = token;
    if (is_mig_instance(gpu)) {
      gpu.memory_mib.reset();  // nvidia-smi reports only the memory of the whole GPU
      gpu.uuid.clear();
      gpu.index = static_cast<int>(gpus.size());
    }
    add_once(std::move(gpu), gpus);
  }
  return gpus;
}

}  // namespace proctor
