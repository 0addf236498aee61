locals {
  function = {
    runtime   = "python313"
    memory    = "512Mi"
    instances = 3
    # The code ends its calls in time for this.
    timeout = 540

    environment = {
      GOOGLE_CLOUD_PROJECT    = var.project
      ROLLWRIGHT_ACCOUNT      = google_service_account.functions.email
      ROLLWRIGHT_BUCKET       = google_storage_bucket.state.name
      ROLLWRIGHT_EVENTS       = google_pubsub_topic.events.id
      ROLLWRIGHT_QUEUE        = google_cloud_tasks_queue.wake.id
      ROLLWRIGHT_TOPIC        = google_pubsub_topic.notifications.id
      ROLLWRIGHT_WAKE_ACCOUNT = google_service_account.wake.email
    }
  }
}

# Apart from the state, so that the functions cannot write their own source.
resource "google_storage_bucket" "source" {
  #checkov:skip=CKV_GCP_62:It holds only the zip, which is read at deployment.
  #checkov:skip=CKV_GCP_78:The zip is named for its content, and is rebuilt from Git.
  project                     = var.project
  name                        = "${var.project}-${var.name}-source"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  depends_on                  = [time_sleep.apis]
}

resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.source.name
  name   = "${filesha256(var.source_zip)}.zip"
  source = var.source_zip
}

resource "google_cloudfunctions2_function" "command" {
  #checkov:skip=CKV_GCP_124:The CLI calls it from outside, and IAM admits only operators.
  project  = var.project
  location = var.region
  name     = var.name

  build_config {
    runtime         = local.function.runtime
    entry_point     = "command"
    service_account = google_service_account.build.id

    source {
      storage_source {
        bucket = google_storage_bucket.source.name
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    service_account_email            = google_service_account.functions.email
    ingress_settings                 = "ALLOW_ALL"
    available_memory                 = local.function.memory
    available_cpu                    = "1"
    max_instance_count               = local.function.instances
    max_instance_request_concurrency = 1
    timeout_seconds                  = local.function.timeout
    environment_variables            = local.function.environment
  }

  depends_on = [time_sleep.grants]
}

resource "google_cloudfunctions2_function" "rollout" {
  project  = var.project
  location = var.region
  name     = "${var.name}-rollout"

  build_config {
    runtime         = local.function.runtime
    entry_point     = "rollout"
    service_account = google_service_account.build.id

    source {
      storage_source {
        bucket = google_storage_bucket.source.name
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    service_account_email            = google_service_account.functions.email
    ingress_settings                 = "ALLOW_INTERNAL_ONLY"
    available_memory                 = local.function.memory
    available_cpu                    = "1"
    max_instance_count               = local.function.instances
    max_instance_request_concurrency = 1
    timeout_seconds                  = local.function.timeout
    environment_variables            = local.function.environment
  }

  # A region's first function makes a bucket for Google's own use. A second one at the same time gets 409.
  depends_on = [google_cloudfunctions2_function.command]
}

# A rollout function with an Eventarc trigger is not moved but made anew, since a trigger cannot be removed.
moved {
  from = google_cloudfunctions2_function.this["command"]
  to   = google_cloudfunctions2_function.command
}
