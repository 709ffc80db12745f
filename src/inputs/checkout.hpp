#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "evidence/checkout_view.hpp"
#include "evidence/input_files.hpp"
#include "process/file_stamp.hpp"

namespace proctor {

struct CheckoutOptions {
  std::string root;                    // of the project; absolute, like the next two
  std::string state;                   // holds the cache of digests, and is no input
  std::vector<std::string> own_paths;  // further files and folders that Proctor writes, such as reports
  std::vector<std::string> outputs;    // of steps, from the root; what git does not track in them is no input
  // For a pull request's files. No cache is used, and nothing outside the checkout is read.
  bool untrusted = false;
  bool watch = true;       // if false, only the snapshot is of use
  bool stands_in = false;  // the run will have another checkout, so kept outputs from any path may do
  // As in ReuseScope. With an owner, a probe's last output belongs to that, and not to `root`.
  std::string owner;
  std::vector<std::string> trusted;
};

// A snapshot of the files that tests would see, and a watch for every later change to them.
class Checkout {
 public:
  // Fails outside a git checkout, and if git cannot list it.
  static Result<std::unique_ptr<Checkout>> read(const CheckoutOptions& options);
  virtual ~Checkout() = default;

  virtual const std::shared_ptr<const Snapshot>& snapshot() const = 0;
  virtual ObservedCheckout place() const = 0;
  // What Proctor writes in the checkout, from the project's root.
  virtual std::vector<std::string> own_paths() const = 0;
  // The digest that the snapshot has for this path, if the file is still the one that was read.
  virtual std::optional<FileDigest> unchanged_digest(const std::string& path,
                                                     const FileStamp& stamp) const = 0;

  // The paths that have appeared, changed or gone since the snapshot began, even if they were put back. They
  // are written as `InputSelector::includes` takes them. The list only grows, in `refresh` and `verify`.
  virtual const std::vector<std::string>& changes() const = 0;
  // Says what is known of one of `changes`, as in "src/a.c changed during the run".
  virtual std::string describe(const std::string& change) const = 0;
  // Brings `changes` up to date, cheaply enough to be called for each test. It returns false if it had to put
  // that off, as in a large checkout on NFS. `changes` is then whole only after a later call that returns
  // true.
  virtual bool refresh() = 0;
  // Like `refresh`, but never puts it off, and also compares every file's times. For the end of a run.
  virtual void verify() = 0;
  // From the next `refresh` on, these files count as if they had appeared here. Their paths are absolute and
  // pass through no link.
  virtual void note_added_in_copies(const std::vector<std::string>& paths) = 0;
  // Forgets the changes so far. Only for when Proctor itself has given a private checkout to another owner.
  virtual void restart_watch() = 0;
};

}  // namespace proctor
