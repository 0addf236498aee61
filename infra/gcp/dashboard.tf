locals {
  # By the key in a sweep's log entry: the metric's name, and the panel's title.
  figures = {
    GroupsPastDeadline = { name = "groups_past_deadline", title = "Groups past their deadline" }
    OldestInstanceDays = { name = "oldest_instance_days", title = "Oldest instance, in days" }
    OldestImageDays    = { name = "oldest_image_days", title = "Oldest image, in days" }
    GroupsBehind       = { name = "groups_behind", title = "Groups behind" }
    GroupsHeld         = { name = "groups_held", title = "Groups held" }
    Rollouts           = { name = "rollouts", title = "Rollouts" }
  }
}

# A metric can take a number from a log entry only as a distribution. Its mean is the figure.
resource "google_logging_metric" "figures" {
  for_each        = local.figures
  project         = var.project
  name            = replace("${var.name}_${each.value.name}", "-", "_")
  filter          = "${local.own_log} jsonPayload.sweep.${each.key}:*"
  value_extractor = "EXTRACT(jsonPayload.sweep.${each.key})"

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "DISTRIBUTION"
  }

  bucket_options {
    exponential_buckets {
      num_finite_buckets = 14
      growth_factor      = 2
      scale              = 1
    }
  }

  depends_on = [time_sleep.apis]
}

resource "google_monitoring_dashboard" "fleet" {
  project = var.project
  dashboard_json = jsonencode({
    displayName = var.name
    gridLayout = {
      columns = "2"
      widgets = [for key, figure in local.figures : {
        title = figure.title
        xyChart = {
          dataSets = [{
            plotType   = "LINE"
            targetAxis = "Y1"
            timeSeriesQuery = {
              timeSeriesFilter = {
                filter = "metric.type=\"logging.googleapis.com/user/${google_logging_metric.figures[key].name}\" resource.type=\"cloud_run_revision\""
                aggregation = {
                  alignmentPeriod    = "600s"
                  perSeriesAligner   = "ALIGN_DELTA"
                  crossSeriesReducer = "REDUCE_MEAN"
                }
              }
            }
          }]
        }
      }]
    }
  })
}
