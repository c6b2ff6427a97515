#pragma once

#include <cstddef>

// Every bound on what a client can grow. docs/limits.md lists them with the error that each gives.
namespace respool {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

// Requests
inline constexpr std::size_t kMaxBodyBytes = 32 * kMebibyte;  // room for a message with inline images
inline constexpr std::size_t kMaxHeaderBytes = 32768;         // room for a large token and cookies
inline constexpr std::size_t kMaxJsonDepth = 128;             // copying and comparing JSON recurse
inline constexpr std::size_t kMaxPageSize = 1000;             // a page is built in memory
inline constexpr std::size_t kMaxPageBytes =
    512 * kMebibyte;  // each checkpoint of a page holds a whole state
inline constexpr std::size_t kMaxServiceReplyBytes = 64 * kMebibyte;  // from a model or a tool
inline constexpr std::size_t kMaxConfigurationBytes = kMebibyte;      // of an assistant or a cron
inline constexpr std::size_t kMaxBatchRuns = 1000;
inline constexpr std::size_t kMaxExtractedPaths = 10;  // as the Agent Server has it
inline constexpr std::size_t kMaxWebhookUrlBytes = 4096;
inline constexpr std::size_t kMaxScheduleBytes = 512;
inline constexpr double kMaxDelaySeconds =
    100.0 * 365 * 86'400;                                    // and time to live; keeps times from overflowing
inline constexpr std::size_t kMaxMetadataBytes = kMebibyte;  // of a thread; each value in it is indexed

// Streams
inline constexpr std::size_t kStreamWindowBytes =
    65536;                                               // written ahead of a reader, and then one more event
inline constexpr std::size_t kMaxUnreadMoments = 32768;  // for one reader; the rest are read from the log
inline constexpr std::size_t kMaxSubscriptionsPerSocket = 256;
inline constexpr std::size_t kMaxCommandsPerSocket = 64;  // not yet answered

// Names
inline constexpr std::size_t kMaxStoreKeyBytes = 511;  // fixed when LMDB is built
inline constexpr std::size_t kMaxSpaceBytes = 64;
inline constexpr std::size_t kMaxTenantBytes = 32;      // a space as people name it; the rest is for suffixes
inline constexpr std::size_t kMaxIdBytes = 256;         // thread, run and checkpoint ids
inline constexpr std::size_t kMaxNamespaceBytes = 384;  // all labels together
inline constexpr std::size_t kMaxItemKeyBytes = 1024;
// The longest keys hold a space, a stream's name, and up to 48 bytes of tags, times and hashes.
static_assert(kMaxSpaceBytes + kMaxNamespaceBytes + 48 <= kMaxStoreKeyBytes);
static_assert(kMaxIdBytes <= kMaxNamespaceBytes);

// Access
inline constexpr std::size_t kMaxApiKeys = 1000;       // all are held in memory; end users have tokens
inline constexpr std::size_t kMaxCronsPerUser = 100;   // of a token; their firings are outside its rate
inline constexpr double kUserRequestsPerSecond = 100;  // for a token, unless the settings say otherwise

// Queues. Mailboxes never push back, so work is counted before it is sent.
inline constexpr std::size_t kMaxRequestsInFlight = 32768;
inline constexpr std::size_t kMaxRequestsPerSubject = 1024;  // one user's flood leaves room for the rest
inline constexpr std::size_t kShareWhenCrowded = 4;          // of one user, in the last quarter of the total
inline constexpr std::size_t kMaxRunsPerThread = 256;        // running and waiting
inline constexpr std::size_t kRunsPerWorker = 256;  // at once in one Python process; others wait their turn
inline constexpr int kMaxWorkersLostPerStep = 6;    // then the step is taken to be what kills them
inline constexpr std::size_t kMaxJobsPerNamespace = 1024;
inline constexpr std::size_t kMaxJobsAtOnce = 4096;  // being worked on; the rest wait and hold no memory
inline constexpr std::size_t kMaxTurnsPerJob = 64;   // that coalesce, so that its prompt stays bounded
inline constexpr std::size_t kMaxExtractorSchemas = 64;
inline constexpr std::size_t kMaxExtractorAttempts = 10;
inline constexpr std::size_t kMaxExtractorDocuments = 1000;  // shown to the model at once
inline constexpr std::size_t kMaxExtractorCalls = 1000;      // in one answer
inline constexpr std::size_t kMaxBatchOperations = 10'000;
inline constexpr std::size_t kMaxVectorDimensions = 16384;
inline constexpr std::size_t kMaxIndexedFields = 64;    // each path is followed at each put
inline constexpr std::size_t kMaxVectorsPerItem = 256;  // further matches share the last vector
inline constexpr std::size_t kRememberedCalls = 16384;  // per namespace; a repeat follows its call closely
inline constexpr std::size_t kMaxAppendsInFlight = 4;   // per actor; later events share the next record
inline constexpr std::size_t kDiskReserveBytes = 32 * kMebibyte;  // the log leaves it for the projections

// Schemas and patches
inline constexpr std::size_t kMaxSubschemas = 20'000;    // each takes 600 bytes when compiled
inline constexpr std::size_t kMaxSchemaUriBytes = 1024;  // each `$id` within it repeats it
inline constexpr std::size_t kMaxPatternBytes = 4096;    // ICU's compile time grows faster than the pattern
inline constexpr std::size_t kMaxSchemaPatternBytes = 32768;  // all the different patterns of a schema
inline constexpr std::size_t kMaxSchemaCheckDepth = 8 * kMaxJsonDepth;  // rules within rules, on the stack
inline constexpr int kMaxSchemaCheckMilliseconds = 1000;   // of CPU time; a pattern can take exponential time
inline constexpr int kMaxBacktrackBytes = 64 * kMebibyte;  // some 24 for each character that a loop takes
inline constexpr std::size_t kMaxViolations = 20;          // they go into a prompt
inline constexpr std::size_t kMaxPatchOperations = 10'000;
inline constexpr std::size_t kMaxPatchWorkBytes = 32 * kMebibyte;  // each copy can double a document

// Fact memory
inline constexpr std::size_t kMaxFactBytes = 262'144;         // of its text, which searches return whole
inline constexpr std::size_t kMaxFactMetadataBytes = 65'536;  // each fact of an add has its own copy
inline constexpr std::size_t kMaxMessagesPerAdd = 2000;
inline constexpr std::size_t kMaxInferredBytes = 4 * kMebibyte;  // about the largest context of any model
inline constexpr std::size_t kMaxFactsPerAdd = 1000;             // in a model's answer
inline constexpr std::size_t kMaxFactsPerBatch = 1000;           // Mem0's
inline constexpr std::size_t kMaxRelationsPerFact = 256;
inline constexpr std::size_t kMaxLinkedFacts = 50;  // that one search reaches through relations

// Replay
inline constexpr std::size_t kMaxReplayRequests = 1024;                // running and waiting
inline constexpr std::size_t kMaxLocalExportBytes = 2048 * kMebibyte;  // only the command itself sends it
inline constexpr std::size_t kMaxLiveForks = 4;  // at once; each has an engine of its own

// Upkeep
inline constexpr std::size_t kMaxUpkeepRequests = 1024;  // waiting; they take turns

// Graphs
inline constexpr int kDefaultRecursionLimit = 10007;  // LangGraph's
inline constexpr int kMaxRecursionLimit = 1'000'000;  // a run's checkpoints stay in memory until it ends
inline constexpr std::size_t kMaxTasksPerStep = 100'000;
inline constexpr double kMaxNodeSeconds = 366 * 86'400;  // any time that a graph file gives a node
inline constexpr std::size_t kMaxSaverBatch = 64;  // the replies, each up to a state, are built in memory
inline constexpr std::size_t kMaxSavedListElements = 1'000'000;  // a few bytes can name any number of them
inline constexpr std::size_t kMaxNodeCacheBytes = 64 * kMebibyte;

}  // namespace respool
