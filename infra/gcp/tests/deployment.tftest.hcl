mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email  = "rollwright@fleet.iam.gserviceaccount.com"
      member = "serviceAccount:rollwright@fleet.iam.gserviceaccount.com"
    }
  }

  mock_resource "google_storage_bucket" {
    defaults = { project_number = 123456789012 }
  }

  mock_resource "google_logging_project_sink" {
    defaults = { writer_identity = "serviceAccount:sink@gcp-sa-logging.iam.gserviceaccount.com" }
  }
}

mock_provider "time" {}

override_resource {
  target = google_service_account.trigger
  values = {
    email  = "rollwright-trigger@fleet.iam.gserviceaccount.com"
    member = "serviceAccount:rollwright-trigger@fleet.iam.gserviceaccount.com"
    name   = "projects/fleet/serviceAccounts/rollwright-trigger@fleet.iam.gserviceaccount.com"
  }
}

override_resource {
  target = google_service_account.wake
  values = {
    email     = "rollwright-wake@fleet.iam.gserviceaccount.com"
    member    = "serviceAccount:rollwright-wake@fleet.iam.gserviceaccount.com"
    name      = "projects/fleet/serviceAccounts/rollwright-wake@fleet.iam.gserviceaccount.com"
    unique_id = "104"
  }
}

variables {
  project = "fleet"
  # Any file will do: nothing is uploaded.
  source_zip = "permissions.yaml"
}

run "the_cli_finds_the_deployment_by_its_name" {
  assert {
    condition     = output.bucket == "fleet-rollwright" && google_cloudfunctions2_function.command.name == "rollwright"
    error_message = "The bucket must be PROJECT-NAME, and the command function NAME."
  }
}

run "events_reach_the_rollout_function_and_are_retried" {
  assert {
    condition = (
      google_pubsub_subscription.rollout.topic == output.events_topic &&
      google_pubsub_subscription.rollout.push_config[0].push_endpoint == google_cloudfunctions2_function.rollout.service_config[0].uri &&
      google_pubsub_subscription.rollout.retry_policy[0].minimum_backoff == "10s"
    )
    error_message = "The rollout function must take the events topic, with retries."
  }

  assert {
    condition     = google_pubsub_subscription.rollout.ack_deadline_seconds > google_cloudfunctions2_function.rollout.service_config[0].timeout_seconds
    error_message = "A message must not come again while its pass is still running."
  }

  assert {
    condition     = google_pubsub_subscription.rollout.expiration_policy[0].ttl == ""
    error_message = "The subscription must not expire."
  }

  assert {
    condition     = !strcontains(google_logging_project_sink.changes["fleet"].filter, "\\")
    error_message = "The sink's filter must need no escapes."
  }

  assert {
    condition     = jsondecode(base64decode(google_cloud_scheduler_job.sweep.pubsub_target[0].data)) == { action = "sweep" }
    error_message = "The tick must be the sweep command."
  }

  assert {
    condition     = strcontains(google_logging_project_sink.changes["fleet"].filter, "NOT protoPayload.authenticationInfo.principalEmail=\"${output.service_account}\"")
    error_message = "Rollwright's own patches must not wake it."
  }
}

run "pub_sub_may_sign_as_the_trigger_account_alone" {
  assert {
    condition = (
      google_service_account_iam_member.push.member == "serviceAccount:service-123456789012@gcp-sa-pubsub.iam.gserviceaccount.com" &&
      google_service_account_iam_member.push.role == "roles/iam.serviceAccountTokenCreator" &&
      endswith(google_service_account_iam_member.push.service_account_id, "/rollwright-trigger@fleet.iam.gserviceaccount.com")
    )
    error_message = "An older project's agent needs the grant, and on no other account."
  }

  assert {
    condition     = google_pubsub_subscription.rollout.push_config[0].oidc_token[0].service_account_email == google_service_account.trigger.email
    error_message = "Pushes must come from the account that may invoke the function."
  }
}

run "a_task_can_only_publish_to_the_events_topic" {
  assert {
    condition = (
      google_pubsub_topic_iam_member.wake.topic == google_pubsub_topic.events.name &&
      google_pubsub_topic_iam_member.wake.member == "serviceAccount:${local.function.environment.ROLLWRIGHT_WAKE_ACCOUNT}" &&
      endswith(google_service_account_iam_member.wake.service_account_id, "/rollwright-wake@fleet.iam.gserviceaccount.com")
    )
    error_message = "The functions must act as the account that may publish there, and as no other."
  }

  assert {
    condition = (
      google_project_iam_custom_role.this["waking"].permissions == toset(["cloudtasks.tasks.create"]) &&
      google_cloud_tasks_queue_iam_member.functions.name == "rollwright-104" &&
      google_cloud_tasks_queue.wake.retry_config[0].max_attempts == 1
    )
    error_message = "The functions may only add tasks to their own queue, and a task is tried once."
  }
}

run "nobody_can_command_it_by_default" {
  assert {
    condition     = length(google_cloud_run_service_iam_member.operators) == 0 && length(google_service_account_iam_member.vms) == 0
    error_message = "Operators, and accounts to act as, must be named."
  }

  assert {
    condition     = google_cloudfunctions2_function.rollout.service_config[0].ingress_settings == "ALLOW_INTERNAL_ONLY"
    error_message = "The rollout function must not be reachable from outside."
  }
}

run "each_project_gets_only_the_role_it_needs" {
  variables {
    projects       = ["production"]
    image_projects = ["golden"]
  }

  assert {
    condition     = keys(google_project_iam_member.functions) == ["fleet/fleet", "fleet/images", "golden/images", "production/fleet", "production/images"]
    error_message = "An image project must get no right over groups."
  }

  assert {
    condition     = keys(google_pubsub_topic_iam_member.sink) == ["fleet", "golden", "production"]
    error_message = "Every project's changes must reach the topic."
  }

  assert {
    condition = google_project_iam_custom_role.this["production/fleet"].permissions == setunion(
      yamldecode(file("permissions.yaml")).fleet.called, keys(yamldecode(file("permissions.yaml")).fleet.indirect)
    )
    error_message = "The role must be exactly what permissions.yaml lists."
  }
}

run "a_missing_sweep_alerts" {
  variables {
    name                  = "roll-prod"
    notification_channels = ["projects/fleet/notificationChannels/1"]
  }

  assert {
    condition     = strcontains(google_monitoring_alert_policy.no_sweep.conditions[0].condition_prometheus_query_language[0].query, "user_roll_prod_sweeps{")
    error_message = "The alert must watch this deployment's metric."
  }

  assert {
    condition     = google_monitoring_alert_policy.no_sweep.notification_channels == var.notification_channels
    error_message = "The alert must reach the given channels."
  }
}

run "the_public_cannot_be_an_operator" {
  command = plan

  variables {
    operators = ["allAuthenticatedUsers"]
  }

  expect_failures = [var.operators]
}
