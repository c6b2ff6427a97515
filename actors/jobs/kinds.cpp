#include "actors/jobs/kinds.h"

#include "actors/facts/fact_job.h"
#include "actors/jobs/documents.h"

namespace respool {

JobKindRules rules_of(JobKind kind) {
  if (kind == JobKind::facts) return {check_fact_task, attempt_facts};
  return {check_document_task, attempt_documents};
}

}  // namespace respool
