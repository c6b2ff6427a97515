#include "actors/jobs/kinds.h"

#include "actors/jobs/documents.h"

namespace respool {

JobKindRules rules_of(JobKind /*kind*/) { return {check_document_task, attempt_documents}; }

}  // namespace respool
