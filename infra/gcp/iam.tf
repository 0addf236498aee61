locals {
  permissions = {
    for role, listed in yamldecode(file("${path.module}/permissions.yaml")) :
    role => concat(listed.called, keys(listed.indirect))
  }
  project_roles = merge(
    { for project in local.fleet_projects : "${project}/fleet" => { project = project, role = "fleet" } },
    { for project in local.all_projects : "${project}/images" => { project = project, role = "images" } },
  )
  resource_roles = { for role in ["state", "notices", "waking"] : role => { project = var.project, role = role } }
  build_buckets  = ["gcf-v2-sources-", "gcf-v2-uploads-", "run-sources-", google_storage_bucket.source.name]
}

resource "google_service_account" "functions" {
  project      = var.project
  account_id   = var.name
  display_name = "Rollwright's functions"
  depends_on   = [time_sleep.apis]
}

resource "google_service_account" "trigger" {
  project      = var.project
  account_id   = "${var.name}-trigger"
  display_name = "Delivers events to Rollwright"
  depends_on   = [time_sleep.apis]
}

resource "google_service_account" "build" {
  project      = var.project
  account_id   = "${var.name}-build"
  display_name = "Builds Rollwright's functions"
  depends_on   = [time_sleep.apis]
}

resource "google_project_iam_custom_role" "this" {
  for_each    = merge(local.project_roles, local.resource_roles)
  project     = each.value.project
  role_id     = replace("${var.name}_${each.value.role}", "-", "_")
  title       = "Rollwright: ${each.value.role}"
  permissions = local.permissions[each.value.role]
  depends_on  = [time_sleep.apis]
}

resource "google_project_iam_member" "functions" {
  for_each = local.project_roles
  project  = each.value.project
  role     = google_project_iam_custom_role.this[each.key].name
  member   = google_service_account.functions.member
}

resource "google_storage_bucket_iam_member" "functions" {
  bucket = google_storage_bucket.state.name
  role   = google_project_iam_custom_role.this["state"].name
  member = google_service_account.functions.member
}

resource "google_pubsub_topic_iam_member" "functions" {
  project = var.project
  topic   = google_pubsub_topic.notifications.name
  role    = google_project_iam_custom_role.this["notices"].name
  member  = google_service_account.functions.member
}

# Giving a group a template means acting as its VMs' account. That is granted on each account, never on a project.
resource "google_service_account_iam_member" "vms" {
  for_each           = var.vm_service_accounts
  service_account_id = "projects/-/serviceAccounts/${each.key}"
  role               = "roles/iam.serviceAccountUser"
  member             = google_service_account.functions.member
}

# The service is named by an output of the function, so that a function that is made anew gets the grant anew.
resource "google_cloud_run_service_iam_member" "trigger" {
  project  = var.project
  location = var.region
  service  = google_cloudfunctions2_function.rollout.service_config[0].service
  role     = "roles/run.invoker"
  member   = google_service_account.trigger.member
}

# Pub/Sub signs each push as the trigger account. An agent from before April 2021 may not, without this.
resource "google_service_account_iam_member" "push" {
  service_account_id = google_service_account.trigger.name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = "serviceAccount:service-${google_storage_bucket.state.project_number}@gcp-sa-pubsub.iam.gserviceaccount.com"
  depends_on         = [google_pubsub_topic.events]
}

resource "google_cloud_run_service_iam_member" "operators" {
  for_each = var.operators
  project  = var.project
  location = var.region
  service  = google_cloudfunctions2_function.command.name
  role     = "roles/run.invoker"
  member   = each.key
}

# The CLI lists the project's functions to find this one's region and URL.
resource "google_project_iam_member" "operators" {
  for_each   = var.operators
  project    = var.project
  role       = "roles/cloudfunctions.viewer"
  member     = each.key
  depends_on = [time_sleep.apis]
}

resource "google_storage_bucket_iam_member" "readers" {
  for_each = setunion(var.operators, var.readers)
  bucket   = google_storage_bucket.state.name
  role     = "roles/storage.objectViewer"
  member   = each.key
}

resource "google_project_iam_member" "build" {
  for_each = toset(["roles/artifactregistry.writer", "roles/logging.logWriter"])
  project  = var.project
  role     = each.key
  member   = google_service_account.build.member
}

resource "google_project_iam_member" "build_source" {
  project = var.project
  role    = "roles/storage.objectViewer"
  member  = google_service_account.build.member

  condition {
    title      = "Function sources only"
    expression = join(" || ", formatlist("resource.name.startsWith(\"projects/_/buckets/%s\")", local.build_buckets))
  }
}

# A grant takes about two minutes to work. The builds need theirs, and so does the first sweep.
resource "time_sleep" "grants" {
  create_duration = "120s"
  triggers        = { build = google_service_account.build.unique_id }

  depends_on = [
    google_cloud_tasks_queue_iam_member.functions,
    google_project_iam_member.build,
    google_project_iam_member.build_source,
    google_project_iam_member.functions,
    google_pubsub_topic_iam_member.functions,
    google_pubsub_topic_iam_member.wake,
    google_service_account_iam_member.push,
    google_service_account_iam_member.vms,
    google_service_account_iam_member.wake,
    google_storage_bucket_iam_member.functions,
  ]
}
