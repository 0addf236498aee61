terraform {
  required_version = ">= 1.7"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = ">= 7.0, < 8.0"
    }
    time = {
      source  = "hashicorp/time"
      version = ">= 0.9, < 1.0"
    }
  }
}

locals {
  fleet_projects = setunion([var.project], var.projects)
  all_projects   = setunion(local.fleet_projects, var.image_projects)
}

resource "google_project_service" "needed" {
  for_each = toset([
    "artifactregistry", "cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler",
    "cloudtasks", "compute", "iam", "logging", "monitoring", "pubsub", "run", "storage",
  ])
  project            = var.project
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

# An API that was just enabled can still refuse calls, and its service agent may not exist yet.
resource "time_sleep" "apis" {
  create_duration = "60s"
  triggers        = { for name, api in google_project_service.needed : name => api.id }
}

resource "google_storage_bucket" "state" {
  #checkov:skip=CKV_GCP_62:It is read every two minutes and holds no secret. Data Access audit logs can cover it.
  project                     = var.project
  name                        = "${var.project}-${var.name}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  versioning {
    enabled = true
  }

  lifecycle_rule {
    action {
      type = "Delete"
    }
    condition {
      days_since_noncurrent_time = 7
    }
  }

  depends_on = [time_sleep.apis]
}
