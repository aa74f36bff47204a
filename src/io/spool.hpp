#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string>

namespace headrace {

/// A file without a name in the temporary folder, for data that can be read only once. Only this
/// process can open it, and it is gone with its last user, however the process ends.
class Spool {
 public:
  Spool();

  [[nodiscard]] arrow::io::OutputStream& output() const;
  /// Opens it again for as long as this object lives.
  [[nodiscard]] std::string path() const;
  /// Throws for a write that failed, naming the folder.
  void check_write(arrow::Status const& status) const;

 private:
  std::string folder_;
  std::shared_ptr<arrow::io::FileOutputStream> output_;
};

}  // namespace headrace
