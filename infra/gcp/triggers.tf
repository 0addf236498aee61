locals {
  # The same expression as METHODS in functions/rollwright/gcp/events.py. It has no backslash, so no
  # layer of quoting can change it.
  methods = "compute[.](images[.](insert|deprecate|setLabels|delete)|(instanceGroupManagers|regionInstanceGroupManagers)[.](insert|patch|update|setInstanceTemplate))$"
}

resource "google_pubsub_topic" "events" {
  #checkov:skip=CKV_GCP_83:It carries audit entries and commands, and no secret. Google's own keys encrypt it.
  project    = var.project
  name       = var.name
  depends_on = [time_sleep.apis]
}

resource "google_pubsub_topic" "notifications" {
  #checkov:skip=CKV_GCP_83:It carries the names of groups and images, and no secret. Google's own keys encrypt it.
  project    = var.project
  name       = "${var.name}-notifications"
  depends_on = [time_sleep.apis]
}

# Eventarc would make a subscription whose deadline Terraform cannot set, and which can be as short as
# 10 seconds. Every longer pass would then be delivered again.
resource "google_pubsub_subscription" "rollout" {
  project                    = var.project
  name                       = "${var.name}-rollout"
  topic                      = google_pubsub_topic.events.id
  ack_deadline_seconds       = 600
  message_retention_duration = "86400s"

  push_config {
    push_endpoint = google_cloudfunctions2_function.rollout.service_config[0].uri

    oidc_token {
      service_account_email = google_service_account.trigger.email
    }
  }

  retry_policy {
    minimum_backoff = "10s"
    maximum_backoff = "600s"
  }

  # By default it would be deleted after 31 idle days, as when the sweep is paused.
  expiration_policy {
    ttl = ""
  }

  depends_on = [google_cloud_run_service_iam_member.trigger]
}

resource "google_logging_project_sink" "changes" {
  for_each               = local.all_projects
  project                = each.key
  name                   = var.name
  destination            = "pubsub.googleapis.com/${google_pubsub_topic.events.id}"
  unique_writer_identity = true

  filter = <<-FILTER
    log_id("cloudaudit.googleapis.com/activity")
    protoPayload.serviceName="compute.googleapis.com"
    protoPayload.methodName=~"${local.methods}"
    operation.last=true
    severity<ERROR
    NOT protoPayload.authenticationInfo.principalEmail="${google_service_account.functions.email}"
  FILTER
}

resource "google_pubsub_topic_iam_member" "sink" {
  for_each = google_logging_project_sink.changes
  project  = var.project
  topic    = google_pubsub_topic.events.name
  role     = "roles/pubsub.publisher"
  member   = each.value.writer_identity
}

# No event announces an update's progress, so this is what moves a rollout along. See also waking.tf.
resource "google_cloud_scheduler_job" "sweep" {
  project  = var.project
  region   = var.region
  name     = "${var.name}-sweep"
  schedule = "*/2 * * * *"

  pubsub_target {
    topic_name = google_pubsub_topic.events.id
    data       = base64encode(jsonencode({ action = "sweep" }))
  }

  depends_on = [google_pubsub_subscription.rollout]
}
