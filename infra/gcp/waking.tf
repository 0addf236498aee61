# No event announces the end of an update. To look again before the next sweep, a function makes a task,
# which publishes a message to the events topic at the time that the function asks for.

resource "google_service_account" "wake" {
  project      = var.project
  account_id   = "${var.name}-wake"
  display_name = "Wakes Rollwright between sweeps"
  depends_on   = [time_sleep.apis]
}

resource "google_cloud_tasks_queue" "wake" {
  project  = var.project
  location = coalesce(var.queue_region, var.region)
  # A deleted queue's name cannot be used again for days, so each deployment gets a new one.
  name = "${var.name}-${google_service_account.wake.unique_id}"

  rate_limits {
    max_dispatches_per_second = 1
  }

  # The next sweep does the work of a task that fails.
  retry_config {
    max_attempts = 1
  }
}

resource "google_cloud_tasks_queue_iam_member" "functions" {
  project  = var.project
  location = google_cloud_tasks_queue.wake.location
  name     = google_cloud_tasks_queue.wake.name
  role     = google_project_iam_custom_role.this["waking"].name
  member   = google_service_account.functions.member
}

# Whoever makes a task must be able to act as the account that the task runs as.
resource "google_service_account_iam_member" "wake" {
  service_account_id = google_service_account.wake.name
  role               = "roles/iam.serviceAccountUser"
  member             = google_service_account.functions.member
}

resource "google_pubsub_topic_iam_member" "wake" {
  project = var.project
  topic   = google_pubsub_topic.events.name
  role    = "roles/pubsub.publisher"
  member  = google_service_account.wake.member
}
