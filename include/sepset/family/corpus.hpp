#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sepset/core/error.hpp"
#include "sepset/core/index.hpp"

namespace sepset {

/// How often a word occurs in a document.
struct WordCount {
  Index word = 0;   ///< Its index in the vocabulary.
  Index count = 1;  ///< Its tokens.
};

/// Documents as bags of words, stored sparsely. A word is an index below `vocabulary_size()`.
class Corpus {
 public:
  /// Without documents.
  explicit Corpus(Index vocabulary_size) : vocabulary_size_(vocabulary_size) {}

  /// Appends a document. Words may repeat, in any order. Throws `InvalidArgument`, and changes nothing, for one
  /// that is not in the vocabulary.
  void add_counts(std::span<const WordCount> counts) {
    for (const WordCount& entry : counts) {
      if (entry.word >= vocabulary_size_)
        detail::fail<InvalidArgument>({"the document at index ", size(), " holds word ", entry.word,
                                       ", but the vocabulary has ", vocabulary_size_, " words"});
    }
    for (const WordCount& entry : counts) {
      if (entry.count > 0) entries_.push_back(entry);
      token_count_ += entry.count;
    }
    starts_.push_back(entries_.size());
  }

  /// The same from the words one by one, which are counted.
  template <std::same_as<Index> Word = Index>
  void add_document(std::vector<Word> words) {
    std::sort(words.begin(), words.end());
    PlainVector<WordCount> counts;
    for (const Word word : words) {
      if (counts.empty() || counts.back().word != word) counts.push_back({word, 0});
      ++counts.back().count;
    }
    add_counts(counts);
  }

  /// The number of documents.
  [[nodiscard]] std::size_t size() const noexcept { return starts_.size() - 1; }
  /// The number of words that may occur.
  [[nodiscard]] Index vocabulary_size() const noexcept { return vocabulary_size_; }
  /// The sum of all counts.
  [[nodiscard]] std::size_t token_count() const noexcept { return token_count_; }

  /// Throws `InvalidArgument` for a document that does not exist.
  [[nodiscard]] std::span<const WordCount> operator[](std::size_t document) const {
    if (document >= size())
      detail::fail<InvalidArgument>({"the corpus has ", size(), " documents, so none at index ", document});
    return {entries_.data() + starts_[document], starts_[document + 1] - starts_[document]};
  }

  /// For learners: all documents' entries in a row.
  [[nodiscard]] std::span<const WordCount> entries() const noexcept { return entries_; }
  /// For learners: where a document starts in `entries()`.
  [[nodiscard]] std::size_t first_entry(std::size_t document) const noexcept { return starts_[document]; }

 private:
  Index vocabulary_size_;
  std::size_t token_count_ = 0;
  PlainVector<WordCount> entries_;
  PlainVector<std::size_t> starts_ = PlainVector<std::size_t>(1);
};

}  // namespace sepset
