#pragma once

// Recognises single lines of a test's output. Any command may start any framework, launcher or compiler, so
// these functions apply to the output of every kind of runner.

#include <string>
#include <string_view>

namespace proctor {

// Removes the "[rank3]: " that torchrun puts before a line, or the "3: " of srun and CTest.
std::string_view without_prefix(std::string_view line);

// True for a note of Proctor's and for GoogleTest's progress. A word such as "error" in them is only part of
// a test's name.
bool is_progress_line(std::string_view body);
// True for a line that CTest itself prints around a test's output.
bool is_ctest_line(std::string_view line);
// CTest ends with a line such as "\t  2 - gemm (SEGFAULT)" for each test that failed. For such a line this
// returns "gemm (SEGFAULT)", and for any other an empty text.
std::string_view ctest_result_in(std::string_view line);
// True for a row of the character `of` that is as wide as Catch2 prints it.
bool is_catch2_rule(std::string_view body, char of);

// A fast filter for the slower checks below, because every line of every test is read. If it returns false,
// the line reports no device error, crash, traceback or failed assertion.
bool may_report_error(std::string_view line);
// True for an error of CUDA or NCCL, or a lack of memory.
bool reports_device_error(std::string_view line);
// True for a warning, a retry or a success, which may all mention an error.
bool sounds_harmless(std::string_view line);
// True for a crash, a failed assertion, or an error of a compiler or linker.
bool reports_crash(std::string_view line);
// True if the line says only that a process crashed or exited. It reads the same whatever the cause was.
bool reports_only_an_exit(std::string_view line);
bool sounds_like_error(std::string_view text);

// The line at the end of a failure's output that most likely states the error.
std::string error_line(std::string_view tail);

}  // namespace proctor
